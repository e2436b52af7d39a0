/** Tunes, trains and tests any network in one way, with the product's own batches and training loop. */

import { sum } from '../../lib/base/numbers.ts';
import { seeded, shuffle } from '../../lib/base/random.ts';
import { auc } from '../../lib/base/statistics/classification.ts';
import { type Batch, select } from '../../lib/churn/features/batch.ts';
import { encode } from '../../lib/churn/features/encode.ts';
import { scale } from '../../lib/churn/features/scaling.ts';
import { loadVocabulary } from '../../lib/churn/features/vocabulary.ts';
import { initialWeights } from '../../lib/churn/model/dspn.ts';
import type { Form } from '../../lib/churn/model/settings.ts';
import { courseOf, type Lesson, lessonOn } from '../../lib/churn/training/dataset.ts';
import { holdOut, targetsOf } from '../../lib/churn/training/samples.ts';
import { learn } from '../../lib/churn/training/train-network.ts';
import { type LabelledWindow, labelledWindows } from '../../lib/churn/windows/windows.ts';
import { fused } from '../../lib/nn/fused.ts';
import { download, type Matrix, scratch } from '../../lib/nn/memory.ts';
import type { Ops } from '../../lib/nn/ops.ts';
import { denseWeights, type Weights } from '../../lib/nn/weights.ts';
import { type Panel, testWindows } from '../panels.ts';
import type { Kit, Network } from './rivals.ts';

/** There are some eighty networks to train, so each gets a short search and one seed. */
const RATES = [0.02, 0.004];
const SEARCH = { steps: 400, windows: 10_000 };
const MOST_STEPS = 1600;

export interface Figures {
  auc: number;
  accuracy: number;
  stillSpendingAuc: number;
}

/** Gives a function from some of the lesson's windows to their churn logits. */
function train(network: Network, lesson: Lesson): (rows: number[]) => number[] {
  const random = seeded(1, 0);
  const weights: Weights = initialWeights(random, lesson.form, lesson.ids);
  const days = lesson.batch.dayWeights.length / lesson.batch.size;
  const kit = <Value>(ops: Ops<Value>, values: Record<string, Value>, batch: Batch): Kit<Value> => ({
    ops,
    batch,
    days,
    weights: values,
    shapeOf: (weight) => weights[Object.keys(values).find((name) => values[name] === weight) as string],
    layer: (name, x) => ops.dense(x, values[name]),
  });
  const layer = (name: string, x: Matrix, outputs: number): Matrix => {
    weights[name] = denseWeights(random, x.columns, outputs, outputs === 2 ? 0.1 : 1);
    return fused.dense(x, weights[name]);
  };
  scratch(() => network({ ...kit(fused, weights, select(lesson.batch, Uint32Array.of(0))), layer }));
  learn(weights, (ops, values, batch) => network(kit(ops, values, batch)), lesson, random);

  return (rows) =>
    Array.from({ length: Math.ceil(rows.length / 256) }, (_, chunk) => {
      const batch = select(lesson.batch, Uint32Array.from(rows.slice(256 * chunk, 256 * (chunk + 1))));
      return [...scratch(() => download(fused.slice(network(kit(fused, weights, batch)), 0, 1)))];
    }).flat();
}

function figuresOf(windows: LabelledWindow[], logits: number[]): Figures {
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

export type Trial = (network: Network, alter?: (batch: Batch) => Batch) => Figures;

/** Each network gets the learning rate that did best on the last fifth of the past, and is then trained on all of it. */
export function trialsOn(panel: Panel, form: Form): Trial {
  const settings = { ...panel.settings, form };
  const past = labelledWindows([panel.market], settings, -Infinity, panel.cutoff);
  const windows = [...past, ...testWindows(panel)];
  const rows = [...windows.keys()];
  const [known, test] = [rows.slice(0, past.length), rows.slice(past.length)];
  const { early, held } = holdOut(past, settings);
  const judged = shuffle(held, seeded(1)).slice(0, SEARCH.windows);
  const { course, vocabulary, scaling } = courseOf(past, settings);
  const encoded = scale(encode(windows, settings, loadVocabulary(vocabulary)), scaling);
  const data = { ...course, ...targetsOf(windows, settings) };

  return (network, alter = (batch) => batch) => {
    const batch = alter(encoded);
    const attempt = (from: number[], on: number[], rate: number, mostSteps: number): Figures => {
      const lesson = lessonOn(windows, from, { ...data, batch });
      const logitsOf = train(network, { ...lesson, rate, steps: Math.min(lesson.steps, mostSteps) });
      return figuresOf(
        on.map((row) => windows[row]),
        logitsOf(on),
      );
    };
    const merits = RATES.map((rate) => attempt(early, judged, rate, SEARCH.steps)).map(
      (figures) => figures.auc + (figures.stillSpendingAuc || 0),
    );
    return attempt(known, test, RATES[merits.indexOf(Math.max(...merits))], MOST_STEPS);
  };
}
