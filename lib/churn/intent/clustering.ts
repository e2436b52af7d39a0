/** Groups of units whose intents are alike, named by what they weigh, and a map of them (DSPN, section 5.4). */
import { kmeans } from 'ml-kmeans';
import { PCA } from 'ml-pca';
import { bestOf, sum, sumOf } from '../../base/numbers.ts';
import { type Indicator, isPrice, WORDS } from '../features/indicators.ts';

/** An intent's weights for some of the indicators. */
export type Point = number[];

const COUNTS_TRIED = [2, 3, 4, 5, 6, 7, 8];
const STARTS = [1, 2, 3];

export const meanOf = (points: Point[]): Point =>
  points[0].map((_, column) => sumOf(points, (point) => point[column]) / points.length);

const distances = (point: Point, centres: Point[]): number[] =>
  centres.map((centre) => Math.sqrt(point.reduce((total, value, column) => total + (value - centre[column]) ** 2, 0)));

export function nearest(point: Point, centres: Point[]): number {
  const apart = distances(point, centres);
  return apart.indexOf(Math.min(...apart));
}

/** How much nearer points are to their own centre than to the next one: the simplified silhouette. */
function separation(points: Point[], centres: Point[]): number {
  return sum(
    points.map((point) => {
      const [own, next] = distances(point, centres).sort((a, b) => a - b);
      return 1 - own / next || 0;
    }),
  );
}

/** The centres of k-means, largest segment first. Without a count, it takes the one that separates the points best. */
export function findCentres(points: Point[], count?: number): Point[] {
  const distinct = new Set(points.map(String)).size;
  const trials = (count ? [count] : COUNTS_TRIED).flatMap((wanted) =>
    STARTS.map((seed) => {
      const { centroids } = kmeans(points, Math.min(wanted, distinct), { seed, maxIterations: 30 });
      return { centroids, merit: separation(points, centroids) };
    }),
  );
  const { centroids } = bestOf(trials, ({ merit }) => merit);
  const sizes = centroids.map(() => 0);
  for (const point of points) sizes[nearest(point, centroids)]++;
  return [...sizes.keys()]
    .filter((index) => sizes[index] > 0)
    .sort((a, b) => sizes[b] - sizes[a])
    .map((index) => centroids[index]);
}

export interface Character {
  name: string;
  /** The indicators that it minds more than the market does, most distinctive first. */
  weighs: Indicator[];
}

/**
 * Most of a weight is common to all advertisers, so a segment is named by where it departs from the mean. A price
 * matters more when its weight is lower. Spend itself names nobody: it falls whenever anyone winds down.
 */
export function characters(centres: Point[], mean: Point, indicators: Indicator[]): Character[] {
  const taken = new Set<string>();
  return centres.map((centre, index) => {
    const extra = indicators.map((indicator, column) =>
      indicator === 'cost' ? 0 : (centre[column] - mean[column]) * (isPrice(indicator) ? -1 : 1),
    );
    const notable = Math.max(...extra.map(Math.abs)) / 3;
    const weighs = [...extra.keys()]
      .filter((column) => extra[column] > notable)
      .sort((a, b) => extra[b] - extra[a])
      .map((column) => indicators[column]);
    const aims = [...new Set(weighs.map((indicator) => WORDS[indicator][1]))];
    const names =
      aims.length > 0
        ? aims.map((_, last) => `Sensitive to ${aims.slice(0, last + 1).join(' and ')}`)
        : ['Less sensitive than most'];
    const name = names.find((candidate) => !taken.has(candidate)) ?? `${names[0]}, segment ${index + 1}`;
    taken.add(name);
    return { name, weighs: weighs.slice(0, 3) };
  });
}

/** Each point on the first two principal components, and the share of the points' variance that those show. */
export function mapOf(points: Point[]): { places: Array<{ x: number; y: number }>; explained: number } {
  const pca = new PCA(points, { method: 'covarianceMatrix' });
  return {
    places: pca
      .predict(points)
      .to2DArray()
      .map(([x, y = 0]) => ({ x, y })),
    explained: sum(pca.getExplainedVariance().slice(0, 2)) || 0,
  };
}
