/** Tunes, trains and tests any network in the same way, with the product's own batches and training loop. */

import { sum } from '../../lib/base/numbers.ts';
import { seededRandom, shuffle } from '../../lib/base/random.ts';
import { auc } from '../../lib/base/statistics/auc.ts';
import { type FeatureBatch, selectWindows } from '../../lib/churn/features/batch.ts';
import { encodeWindows } from '../../lib/churn/features/encode.ts';
import { applyScaling } from '../../lib/churn/features/scaling.ts';
import { loadVocabulary } from '../../lib/churn/features/vocabulary.ts';
import { initialWeights, RISK_WIDTH } from '../../lib/churn/model/dspn.ts';
import type { Form } from '../../lib/churn/model/settings.ts';
import { buildDataset, buildTargets, planTraining, type TrainingPlan } from '../../lib/churn/training/dataset.ts';
import { splitForValidation } from '../../lib/churn/training/samples.ts';
import { trainNetwork } from '../../lib/churn/training/train-network.ts';
import { buildLabelledWindows, type LabelledWindow } from '../../lib/churn/windows/windows.ts';
import { fusedOps } from '../../lib/nn/fused-ops.ts';
import { download, type Matrix, withScratchMemory } from '../../lib/nn/memory.ts';
import type { Ops } from '../../lib/nn/ops.ts';
import { denseWeights, type Weights } from '../../lib/nn/weights.ts';
import { type Panel, testWindows } from '../panels.ts';
import type { Network, NetworkContext } from './rivals.ts';

/** There are some eighty networks to train, so each gets a short search and one seed. */
const LEARNING_RATES = [0.02, 0.004];
const SEARCH = { steps: 400, windows: 10_000 };
const MAX_STEPS = 1600;
const PREDICTION_BATCH_SIZE = 256;

export interface Metrics {
  auc: number;
  accuracy: number;
  stillSpendingAuc: number;
}

/** Trains the network, and returns a function from some of the plan's rows to their churn logits. */
function train(network: Network, plan: TrainingPlan): (rows: number[]) => number[] {
  const random = seededRandom(1, 0);
  const weights: Weights = initialWeights(random, plan);
  const days = plan.batch.dayWeights.length / plan.batch.size;
  const createContext = <Value>(
    ops: Ops<Value>,
    values: Record<string, Value>,
    batch: FeatureBatch,
  ): NetworkContext<Value> => ({
    ops,
    batch,
    days,
    weights: values,
    getShape: (weight) => weights[Object.keys(values).find((name) => values[name] === weight) as string],
    layer: (name, x) => ops.dense(x, values[name]),
  });
  const layer = (name: string, x: Matrix, outputs: number): Matrix => {
    weights[name] = denseWeights(random, x.columns, outputs, outputs === RISK_WIDTH ? 0.1 : 1);
    return fusedOps.dense(x, weights[name]);
  };
  // A dry run on one window creates the weights of the network's own layers.
  withScratchMemory(() =>
    network({ ...createContext(fusedOps, weights, selectWindows(plan.batch, Uint32Array.of(0))), layer }),
  );
  trainNetwork(weights, (ops, values, batch) => network(createContext(ops, values, batch)), plan, random);

  return (rows) =>
    Array.from({ length: Math.ceil(rows.length / PREDICTION_BATCH_SIZE) }, (_, chunk) => {
      const batch = selectWindows(
        plan.batch,
        Uint32Array.from(rows.slice(PREDICTION_BATCH_SIZE * chunk, PREDICTION_BATCH_SIZE * (chunk + 1))),
      );
      return [
        ...withScratchMemory(() => download(fusedOps.slice(network(createContext(fusedOps, weights, batch)), 0, 1))),
      ];
    }).flat();
}

function evaluate(windows: LabelledWindow[], logits: number[]): Metrics {
  const labels = windows.map(({ positive }) => positive);
  return {
    auc: auc(logits, labels),
    accuracy: sum(logits.map((logit, row) => logit > 0 === labels[row])) / labels.length,
    stillSpendingAuc: auc(
      logits,
      labels,
      windows.map(({ stillSpending }) => +stillSpending),
    ),
  };
}

export type Trial = (network: Network, alter?: (batch: FeatureBatch) => FeatureBatch) => Metrics;

/** Each network gets the learning rate that did best on the last fifth of the past, and is then trained on all of it. */
export function prepareTrials(panel: Panel, form: Form): Trial {
  const settings = { ...panel.settings, form };
  const past = buildLabelledWindows([panel.market], settings, -Infinity, panel.cutoff);
  const windows = [...past, ...testWindows(panel)];
  const rows = [...windows.keys()];
  const pastRows = rows.slice(0, past.length);
  const testRows = rows.slice(past.length);
  const { trainRows, validationRows } = splitForValidation(past, settings);
  const searchRows = shuffle(validationRows, seededRandom(1)).slice(0, SEARCH.windows);
  const { dataset, vocabulary, scaling } = buildDataset(past, settings);
  const encoded = applyScaling(encodeWindows(windows, settings, loadVocabulary(vocabulary)), scaling);
  const data = { ...dataset, ...buildTargets(windows, settings) };

  return (network, alter = (batch) => batch) => {
    const batch = alter(encoded);
    const trainAndEvaluate = (fitRows: number[], evalRows: number[], rate: number, maxSteps: number): Metrics => {
      const plan = planTraining(windows, fitRows, { ...data, batch });
      const predictLogits = train(network, { ...plan, learningRate: rate, steps: Math.min(plan.steps, maxSteps) });
      return evaluate(
        evalRows.map((row) => windows[row]),
        predictLogits(evalRows),
      );
    };
    const scores = LEARNING_RATES.map((rate) => trainAndEvaluate(trainRows, searchRows, rate, SEARCH.steps)).map(
      (metrics) => metrics.auc + (metrics.stillSpendingAuc || 0),
    );
    return trainAndEvaluate(pastRows, testRows, LEARNING_RATES[scores.indexOf(Math.max(...scores))], MAX_STEPS);
  };
}
