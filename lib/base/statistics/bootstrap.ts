/** Percentile intervals from a cluster bootstrap. */
import { clamp } from 'es-toolkit';
import { type Random, seededRandom } from '../random.ts';
import type { Estimate } from './intervals.ts';
import type { SampleWeights } from './samples.ts';

const MIN_RESAMPLES = 60;
const MAX_RESAMPLES = 200;
/** A budget for rows times resamples. With very many rows the intervals are narrow, so fewer resamples will do. */
const RESAMPLED_ROWS = 5e6;

interface BootstrapOptions {
  resamples?: number;
  random?: Random;
}

/** Numbers the clusters from 0, in the order of their first rows. */
function indexClusters(clusters: ArrayLike<string | number>): { clusterByRow: Uint32Array; clusterCount: number } {
  const indexById = new Map<string | number, number>();
  const clusterByRow = Uint32Array.from(clusters, (id) => {
    if (!indexById.has(id)) indexById.set(id, indexById.size);
    return indexById.get(id) as number;
  });
  return { clusterByRow, clusterCount: indexById.size };
}

/** The middle 95% of the replicates. Those in which the metric was undefined are left out. */
function percentileInterval(value: number, replicates: number[]): Estimate {
  const sorted = Float64Array.from(replicates.filter(Number.isFinite)).sort();
  const nearestQuantile = (share: number): number => sorted[Math.round(share * (sorted.length - 1))] ?? NaN;
  return { value, low: nearestQuantile(0.025), high: nearestQuantile(0.975) };
}

/**
 * Gives each metric that `computeMetrics` returns a 95% interval. A resample reaches it as a weight for each row.
 *
 * `clusters` names each row's cluster, such as its ad unit, and whole clusters are drawn. A unit's windows overlap and
 * are correlated, so drawing them one by one would make the intervals far too narrow.
 */
export function bootstrapIntervals<Name extends string>(
  clusters: ArrayLike<string | number>,
  computeMetrics: (weights: SampleWeights) => Record<Name, number>,
  options: BootstrapOptions = {},
): Record<Name, Estimate> {
  const resamples =
    options.resamples ?? clamp(Math.round(RESAMPLED_ROWS / clusters.length), MIN_RESAMPLES, MAX_RESAMPLES);
  const random = options.random ?? seededRandom(0);
  const { clusterByRow, clusterCount } = indexClusters(clusters);
  const weights = new Uint32Array(clusters.length);
  const replicates = Array.from({ length: resamples }, () => {
    const timesDrawn = new Uint32Array(clusterCount);
    for (let draw = 0; draw < clusterCount; draw++) timesDrawn[Math.floor(random() * clusterCount)]++;
    for (let row = 0; row < weights.length; row++) weights[row] = timesDrawn[clusterByRow[row]];
    return computeMetrics(weights);
  });
  const estimates = Object.entries<number>(computeMetrics(undefined)).map(([name, value]) => {
    const values = replicates.map((replicate) => replicate[name as Name]);
    return [name, percentileInterval(value, values)];
  });
  return Object.fromEntries(estimates);
}
