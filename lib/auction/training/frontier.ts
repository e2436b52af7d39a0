/** The Pareto frontier of revenue against each other metric, for the learned mechanism, GSP and uGSP. */

import type { BufferedLog } from '../logs/parse.ts';
import { deepGsp } from '../mechanism/deep-gsp.ts';
import type { Mechanism } from '../mechanism/mechanism.ts';
import type { AuctionMetrics } from '../metrics.ts';
import { METRICS, type Metric, mapMetrics } from '../metrics.ts';
import { evaluateBaselineGrid } from './baselines.ts';
import { assertEnoughData, splitLogs } from './gate.ts';
import { allocate, computeRatios, sampleReplay } from './replay.ts';
import type { AuctionSettings } from './settings.ts';
import { trainMechanism } from './train-mechanism.ts';

/** Revenue and the other metric, each as a ratio to the baseline. */
export interface FrontierPoint {
  rpm: number;
  other: number;
}

export type Frontier = Array<{ metric: Metric } & Record<Mechanism['name'], FrontierPoint[]>>;

const OTHER_WEIGHTS = [0.25, 0.5, 0.8];
const MEASURED_ADS = 40_000;

/** The points that no other beats on both, from the most revenue down. */
function paretoFront(all: AuctionMetrics[], metric: Metric): FrontierPoint[] {
  const points: FrontierPoint[] = [];
  const sorted = all.toSorted((one, next) => next.rpm - one.rpm || next[metric] - one[metric]);
  for (const { rpm, [metric]: other } of sorted) if (other > (points.at(-1)?.other ?? 0)) points.push({ rpm, other });
  return points;
}

export function computeFrontier(
  logs: BufferedLog[],
  settings: Omit<AuctionSettings, 'weights'>,
  onProgress?: (share: number) => void,
): Frontier {
  const tradeOff = (other: Metric, weight: number): AuctionMetrics =>
    mapMetrics((metric) => (metric === 'rpm' ? 1 - weight : metric === other ? weight : 0));
  assertEnoughData(logs, tradeOff('ctr', 0));
  const { training, response, heldOut } = splitLogs(logs);
  const replay = sampleReplay(heldOut, MEASURED_ADS);
  const grid = evaluateBaselineGrid(replay);
  const baselineRatios = (name: Mechanism['name']): AuctionMetrics[] =>
    grid.filter(({ mechanism }) => mechanism.name === name).map(({ ratios }) => ratios);

  const metrics = METRICS.filter((metric) => metric !== 'rpm' && grid[0].ratios[metric] > 0);
  const objectives = [
    tradeOff('ctr', 0),
    ...metrics.flatMap((metric) => OTHER_WEIGHTS.map((weight) => tradeOff(metric, weight))),
  ];
  const learnedRatios = objectives.map((weights, done) => {
    onProgress?.(done / objectives.length);
    return computeRatios(
      replay,
      allocate(replay, deepGsp(trainMechanism(training, response, { ...settings, weights }))),
    );
  });
  return metrics.map((metric) => ({
    metric,
    learned: paretoFront(learnedRatios, metric),
    gsp: paretoFront(baselineRatios('gsp'), metric),
    ugsp: paretoFront(baselineRatios('ugsp'), metric),
  }));
}
