/** How much of each other metric can be had for how much revenue, by each kind of mechanism. */

import { learned } from '../mechanism/deep-gsp.ts';
import type { Mechanism } from '../mechanism/mechanism.ts';
import { baselineGrid } from './baselines.ts';
import { type BufferedLog, checkEnough, split } from './gate.ts';
import { allocate, ratiosOf, sampleOf } from './replay.ts';
import { type AuctionSettings, eachMetric, METRICS, type Metric, type Metrics } from './settings.ts';
import { learnMechanism } from './train-mechanism.ts';

/** Revenue, and the other metric, each over its value under the benchmark. */
export interface Point {
  rpm: number;
  other: number;
}

export type Frontier = Array<{ metric: Metric } & Record<Mechanism['name'], Point[]>>;

const OTHER_WEIGHTS = [0.25, 0.5, 0.8];
const MEASURED_ADS = 40_000;

/** The points that no other beats on both, from the most revenue down. */
function undominated(all: Metrics[], metric: Metric): Point[] {
  const points: Point[] = [];
  const sorted = all.toSorted((one, next) => next.rpm - one.rpm || next[metric] - one[metric]);
  for (const { rpm, [metric]: other } of sorted) if (other > (points.at(-1)?.other ?? 0)) points.push({ rpm, other });
  return points;
}

export function frontier(
  logs: BufferedLog[],
  settings: Omit<AuctionSettings, 'weights'>,
  onProgress?: (share: number) => void,
): Frontier {
  const weigh = (other: Metric, weight: number): Metrics =>
    eachMetric((metric) => (metric === 'rpm' ? 1 - weight : metric === other ? weight : 0));
  checkEnough(logs, weigh('ctr', 0));
  const { training, response, heldOut } = split(logs);
  const replay = sampleOf(heldOut, MEASURED_ADS);
  const grid = baselineGrid(replay);
  const ofGrid = (name: Mechanism['name']): Metrics[] =>
    grid.filter(({ mechanism }) => mechanism.name === name).map(({ ratios }) => ratios);

  const metrics = METRICS.filter((metric) => metric !== 'rpm' && grid[0].ratios[metric] > 0);
  const aims = [weigh('ctr', 0), ...metrics.flatMap((metric) => OTHER_WEIGHTS.map((weight) => weigh(metric, weight)))];
  const ours = aims.map((weights, done) => {
    onProgress?.(done / aims.length);
    return ratiosOf(replay, allocate(replay, learned(learnMechanism(training, response, { ...settings, weights }))));
  });
  return metrics.map((metric) => ({
    metric,
    learned: undominated(ours, metric),
    gsp: undominated(ofGrid('gsp'), metric),
    ugsp: undominated(ofGrid('ugsp'), metric),
  }));
}
