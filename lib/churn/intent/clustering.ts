/** Clusters intents by k-means, names the clusters, and projects the intents onto a plane (DSPN, section 5.4). */

import { sumBy } from 'es-toolkit';
import { kmeans } from 'ml-kmeans';
import { PCA } from 'ml-pca';
import { argMax } from '../../base/collections.ts';
import { sum } from '../../base/numbers.ts';
import { INDICATOR_LABELS, type Indicator, isPrice } from '../features/indicators.ts';

/** An intent's weights for some of the indicators. */
export type Point = number[];

const CLUSTER_COUNTS = [2, 3, 4, 5, 6, 7, 8];
/** k-means finds only a local optimum, so it is started from each of these seeds. */
const SEEDS = [1, 2, 3];
const MAX_ITERATIONS = 30;
/** An indicator names a segment if it stands out by at least the largest difference over this number. */
const NOTABLE_DIVISOR = 3;
const MAX_NAMED_INDICATORS = 3;

export const centroid = (points: Point[]): Point =>
  points[0].map((_, column) => sumBy(points, (point) => point[column]) / points.length);

const computeDistances = (point: Point, centroids: Point[]): number[] =>
  centroids.map((centre) =>
    Math.sqrt(point.reduce((total, value, column) => total + (value - centre[column]) ** 2, 0)),
  );

export function findNearest(point: Point, centroids: Point[]): number {
  const allDistances = computeDistances(point, centroids);
  return allDistances.indexOf(Math.min(...allDistances));
}

/** The simplified silhouette, which sums how much nearer each point is to its own centroid than to the next one. */
function silhouette(points: Point[], centroids: Point[]): number {
  return sum(
    points.map((point) => {
      const [own, next] = computeDistances(point, centroids).sort((a, b) => a - b);
      return 1 - own / next || 0;
    }),
  );
}

/** Returns the k-means centroids, largest cluster first. Without a `count`, it takes the one with the best silhouette. */
export function findCentroids(points: Point[], count?: number): Point[] {
  const distinct = new Set(points.map(String)).size;
  const clusterings = (count ? [count] : CLUSTER_COUNTS).flatMap((k) =>
    SEEDS.map((seed) => {
      const { centroids } = kmeans(points, Math.min(k, distinct), { seed, maxIterations: MAX_ITERATIONS });
      return { centroids, score: silhouette(points, centroids) };
    }),
  );
  const { centroids } = argMax(clusterings, ({ score }) => score);
  const sizes = centroids.map(() => 0);
  for (const point of points) sizes[findNearest(point, centroids)]++;
  return [...sizes.keys()]
    .filter((index) => sizes[index] > 0)
    .sort((a, b) => sizes[b] - sizes[a])
    .map((index) => centroids[index]);
}

export interface SegmentProfile {
  name: string;
  /** The indicators that it weighs more than the market does, most distinctive first. */
  weighs: Indicator[];
}

/**
 * Most of a weight is common to all advertisers, so a segment is named by how it differs from the mean. A price matters
 * more when its weight is lower. Spend is never used in a name, because it falls whenever anyone winds down.
 */
export function nameSegments(centroids: Point[], mean: Point, indicators: Indicator[]): SegmentProfile[] {
  const taken = new Set<string>();
  return centroids.map((centre, index) => {
    const excess = indicators.map((indicator, column) =>
      indicator === 'cost' ? 0 : (centre[column] - mean[column]) * (isPrice(indicator) ? -1 : 1),
    );
    const notable = Math.max(...excess.map(Math.abs)) / NOTABLE_DIVISOR;
    const weighs = [...excess.keys()]
      .filter((column) => excess[column] > notable)
      .sort((a, b) => excess[b] - excess[a])
      .map((column) => indicators[column]);
    const aims = [...new Set(weighs.map((indicator) => INDICATOR_LABELS[indicator][1]))];
    // A segment takes the shortest name that is still free, adding one aim at a time.
    const names =
      aims.length > 0
        ? aims.map((_, last) => `Sensitive to ${aims.slice(0, last + 1).join(' and ')}`)
        : ['Less sensitive than most'];
    const name = names.find((candidate) => !taken.has(candidate)) ?? `${names[0]}, segment ${index + 1}`;
    taken.add(name);
    return { name, weighs: weighs.slice(0, MAX_NAMED_INDICATORS) };
  });
}

/** Projects the points onto their first two principal components, and gives the share of variance that those explain. */
export function projectOnPlane(points: Point[]): { coordinates: Array<{ x: number; y: number }>; explained: number } {
  const pca = new PCA(points, { method: 'covarianceMatrix' });
  return {
    coordinates: pca
      .predict(points)
      .to2DArray()
      .map(([x, y = 0]) => ({ x, y })),
    explained: sum(pca.getExplainedVariance().slice(0, 2)) || 0,
  };
}
