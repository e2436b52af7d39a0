/** The Pareto frontier of revenue against each other metric, for the learned mechanism, GSP and uGSP, once bidders have settled. */

import type { BufferedLog } from '../logs/parse.ts';
import { deepGsp } from '../mechanism/deep-gsp.ts';
import type { Mechanism } from '../mechanism/mechanism.ts';
import type { AuctionMetrics } from '../metrics.ts';
import { METRICS, type Metric, mapMetrics } from '../metrics.ts';
import { tuneBaselines } from './baselines.ts';
import { computeRatios, createScenarios, settleMechanism } from './equilibrium.ts';
import { assertEnoughData, splitLogs } from './gate.ts';
import { sampleReplay } from './replay.ts';
import type { AuctionSettings } from './settings.ts';
import { buildTrainingSet, trainMechanism } from './train-mechanism.ts';

/** Revenue and the other metric, each as a ratio to the baseline. */
export interface FrontierPoint {
  rpm: number;
  other: number;
}

export type Frontier = Array<{ metric: Metric } & Record<Mechanism['name'], FrontierPoint[]>>;

const OTHER_WEIGHTS = [0.25, 0.5, 0.8];
const MEASURED_ADS = 30_000;
const SETTLED_ADS = 20_000;
const BASELINE_TRIALS = 8;

/** The points that no other beats on both, from the most revenue down. */
function paretoFront(all: AuctionMetrics[], metric: Metric): FrontierPoint[] {
  const points: FrontierPoint[] = [];
  const sorted = all.toSorted((one, next) => next.rpm - one.rpm || next[metric] - one[metric]);
  for (const { rpm, [metric]: other } of sorted) if (other > (points.at(-1)?.other ?? 0)) points.push({ rpm, other });
  return points;
}

export function computeFrontier(
  logs: BufferedLog[],
  settings: Omit<AuctionSettings, 'weights' | 'protect'>,
  onProgress?: (share: number) => void,
): Frontier {
  const tradeOff = (other: Metric, weight: number): AuctionMetrics =>
    mapMetrics((metric) => (metric === 'rpm' ? 1 - weight : metric === other ? weight : 0));
  assertEnoughData(logs, tradeOff('ctr', 0));
  const { training, response, heldOut } = splitLogs(logs);
  const { replay } = heldOut.scenarios[0];
  // A curve has one value at each point, so it shows only the scenario that forecasts lead with.
  const [measured] = createScenarios(replay, sampleReplay(replay, MEASURED_ADS));
  const trainingSet = buildTrainingSet(training, response, settings.steps, SETTLED_ADS);
  trainingSet.scenarios.splice(1);
  trainingSet.coarseScenarios.splice(1);

  const metrics = METRICS.filter((metric) => metric !== 'rpm' && measured.benchmark.metrics[metric] > 0);
  const goals = [
    tradeOff('ctr', 0),
    ...metrics.flatMap((metric) => OTHER_WEIGHTS.map((weight) => tradeOff(metric, weight))),
  ].map((weights) => ({ weights, floors: {}, tolerance: settings.tolerance }));
  const learned = goals.map((goal, done) => {
    onProgress?.(done / (goals.length + 1));
    return computeRatios(measured, settleMechanism(measured, deepGsp(trainMechanism(trainingSet, goal, settings))));
  });
  onProgress?.(goals.length / (goals.length + 1));
  const baselines = tuneBaselines(
    goals.map((goal) => ({ ...goal, tolerance: 1 })),
    [measured],
    BASELINE_TRIALS,
  );
  const [gsp, ugsp] = [baselines.gsp, baselines.ugsp].map((tried) => tried.map(({ ratios }) => ratios));
  return metrics.map((metric) => ({
    metric,
    learned: paretoFront(learned, metric),
    gsp: paretoFront(gsp, metric),
    ugsp: paretoFront(ugsp, metric),
  }));
}
