/** The Pareto frontier of revenue against each other metric, for the learned mechanism, GSP and uGSP, once bidders have settled. */

import { sampleEvenly } from '../../base/collections.ts';
import { noProgress, type Progress } from '../../base/progress.ts';
import type { BufferedLog } from '../logs/parse.ts';
import { deepGsp, type LearnedModel } from '../mechanism/deep-gsp.ts';
import type { Mechanism } from '../mechanism/mechanism.ts';
import { type AuctionMetrics, METRICS, type Metric, mapMetrics } from '../metrics.ts';
import { tuneBaselines } from './baselines.ts';
import { computeRatios, createScenarios, settleMechanism } from './equilibrium.ts';
import { assertEnoughData, splitLogs } from './gate.ts';
import { sampleReplay } from './replay.ts';
import type { AuctionSettings } from './settings.ts';
import { buildMechanismBase, buildTrainingSet, trainMechanism } from './train-mechanism.ts';

/** Revenue and the other metric, each as a ratio to the baseline. */
export interface FrontierPoint {
  rpm: number;
  other: number;
}

export type Frontier = Array<{ metric: Metric } & Record<Mechanism['name'], FrontierPoint[]>>;

const OTHER_WEIGHTS = [0.25, 0.5, 0.8];
const TRAINED_WEIGHT = 0.5;
/** A frontier's trainings are short, and would not get through more logs than these. */
const TRAINING_LOGS = 8000;
const MEASURED_ADS = 24_000;
const SETTLED_ADS = 20_000;
const BASELINE_TRIALS = 8;

/** The points that no other beats on both, from the most revenue down. */
function paretoFront(all: AuctionMetrics[], metric: Metric): FrontierPoint[] {
  const points: FrontierPoint[] = [];
  const sorted = all.toSorted((one, next) => next.rpm - one.rpm || next[metric] - one[metric]);
  for (const { rpm, [metric]: other } of sorted) if (other > (points.at(-1)?.other ?? 0)) points.push({ rpm, other });
  return points;
}

const tradeOff = (other: Metric, weight: number): AuctionMetrics =>
  mapMetrics((metric) => (metric === 'rpm' ? 1 - weight : metric === other ? weight : 0));
const REVENUE_ALONE = tradeOff('ctr', 0);

export function computeFrontier(
  logs: BufferedLog[],
  settings: Omit<AuctionSettings, 'weights' | 'protect'>,
  progress: Progress = noProgress,
): Frontier {
  assertEnoughData(logs, REVENUE_ALONE);
  const { training, response, heldOut } = splitLogs(logs, progress);
  const { replay } = heldOut.scenarios[0];
  // A curve has one value at each point, so it shows only the scenario that forecasts lead with.
  const [measured] = createScenarios(replay, sampleReplay(replay, MEASURED_ADS));
  const trainingSet = buildTrainingSet(sampleEvenly(training, TRAINING_LOGS), response, settings.steps, SETTLED_ADS);
  trainingSet.scenarios.splice(1);
  trainingSet.coarseScenarios.splice(1);

  const metrics = METRICS.filter((metric) => metric !== 'rpm' && measured.benchmark.metrics[metric] > 0);
  const trainings = 1 + metrics.length * (settings.tolerance === 1 ? 1 : OTHER_WEIGHTS.length);
  let trained = 0;
  function train(weights: AuctionMetrics): LearnedModel {
    const done = trained++;
    const goal = { weights, floors: {}, tolerance: settings.tolerance };
    return trainMechanism(trainingSet, goal, settings, (share) =>
      progress('Learning each curve', (done + share) / trainings),
    );
  }
  /** The base score carries the weights, so one actor serves a whole curve, unless each point must keep a tolerance. */
  function trainCurve(metric: Metric): LearnedModel[] {
    const shared = settings.tolerance === 1 && train(tradeOff(metric, TRAINED_WEIGHT));
    return OTHER_WEIGHTS.map((weight) => tradeOff(metric, weight)).map((weights) =>
      shared ? { ...shared, ...buildMechanismBase(trainingSet, weights, settings.form) } : train(weights),
    );
  }
  const learned = ['rpm' as const, ...metrics].flatMap((metric) => {
    const models = metric === 'rpm' ? [train(REVENUE_ALONE)] : trainCurve(metric);
    return models.map((model) => computeRatios(measured, settleMechanism(measured, deepGsp(model))));
  });

  const tradeOffs = metrics.flatMap((metric) => OTHER_WEIGHTS.map((weight) => tradeOff(metric, weight)));
  const goals = [REVENUE_ALONE, ...tradeOffs].map((weights) => ({ weights, floors: {}, tolerance: 1 }));
  const baselines = tuneBaselines(goals, [measured], BASELINE_TRIALS, (share) =>
    progress('Tuning GSP and uGSP', share),
  );
  const [gsp, ugsp] = [baselines.gsp, baselines.ugsp].map((tried) => tried.map(({ ratios }) => ratios));
  return metrics.map((metric) => ({
    metric,
    learned: paretoFront(learned, metric),
    gsp: paretoFront(gsp, metric),
    ugsp: paretoFront(ugsp, metric),
  }));
}
