/** Chooses the features of the auction's models, with their scales and vocabularies. Ids and bids are never features. */
import type { AuctionRequest, Candidate } from '../../../schemas/generated.ts';
import { mostFrequent } from '../../base/collections.ts';
import { memoizeLast } from '../../base/memoize.ts';
import { mean } from '../../base/numbers.ts';
import { quantiles } from '../../base/statistics/quantiles.ts';

/** Each unit's intents, by unit id, from one day's churn scores. */
export type Intents = ReadonlyMap<string, Record<string, number>>;
export type Auction = AuctionRequest & { intents?: Intents };

type FeatureSource = { from: 'ad' | 'intent' | 'user' | 'request'; name: string };
export type TextFeature = FeatureSource & { texts: string[] };
/** If `floor` is set, the feature is `log(number + floor)`. It is standardized, and also binned at the `edges`. */
export type NumberFeature = FeatureSource & { floor: number | null; centre: number; spread: number; edges: number[] };
export type Feature = TextFeature | NumberFeature;

const AD_FIELDS = ['category', 'pctr', 'pcvr', 'pacr', 'item_price', 'budget_left'];
const MAX_NAMES = 32;
const MAX_VOCABULARY = 255;
const MIN_OCCURRENCES = 20;
/** A feature whose mean exceeds its median by this factor is put on a log scale. */
const SKEW_RATIO = 1.3;
const MEDIAN_TO_FLOOR_RATIO = 100;
const MAX_DISCRETE_VALUES = 32;
const BIN_QUANTILES = [0.1, 0.3, 0.5, 0.7, 0.9];
const MIN_NUMERIC_SHARE = 0.9;

/** Each intent is a feature of its own, so the lookup is memoized for the current auction. */
const lookUpIntents = memoizeLast(({ intents, candidates }: Auction) =>
  candidates.map((ad) => intents?.get(ad.unit_id)),
);

/** Returns a feature's value for each of an auction's ads, or a single value if they all share it. */
export function readFeatureValues({ from, name }: FeatureSource, auction: Auction): unknown[] {
  if (from === 'ad') return auction.candidates.map((ad) => ad[name as keyof Candidate]);
  if (from === 'intent') return lookUpIntents(auction).map((intent) => intent?.[name]);
  return [from === 'user' ? auction.user?.[name] : auction[name as keyof Auction]];
}

function fitNumberFeature(source: FeatureSource, numbers: number[]): NumberFeature {
  const positives = numbers.filter((number) => number > 0);
  const [median = 1] = quantiles(positives, [0.5]);
  const isSkewed = numbers.every((number) => number >= 0) && mean(positives) > SKEW_RATIO * median;
  const floor = source.from === 'ad' || isSkewed ? median / MEDIAN_TO_FLOOR_RATIO : null;
  const scaled = floor === null ? numbers : numbers.map((number) => Math.log(number > 0 ? number + floor : floor));
  const centre = mean(scaled);
  const spread = Math.sqrt(mean(scaled.map((value) => (value - centre) ** 2))) || 1;
  // A number with few values may be a code, such as a segment's, so each value gets a level.
  const distinct = [...new Set(numbers)].sort((one, other) => one - other);
  const edges = distinct.length <= MAX_DISCRETE_VALUES ? distinct.slice(1) : quantiles(numbers, BIN_QUANTILES);
  return { ...source, floor, centre, spread, edges };
}

function findCommonNames(records: Array<object | null | undefined>): string[] {
  const names = records.flatMap((record) => Object.keys(record ?? {}));
  return mostFrequent(names, MAX_NAMES, MIN_OCCURRENCES).sort();
}

/** Selects the features that vary among these auctions. */
export function selectFeatures(auctions: Auction[]): Feature[] {
  const sources: FeatureSource[] = [
    ...AD_FIELDS.map((name) => ({ from: 'ad', name }) as const),
    ...['slots', 'reserve'].map((name) => ({ from: 'request', name }) as const),
    ...findCommonNames(auctions.map(({ user }) => user)).map((name) => ({ from: 'user', name }) as const),
    ...findCommonNames(auctions.flatMap((auction) => lookUpIntents(auction))).map(
      (name) => ({ from: 'intent', name }) as const,
    ),
  ];
  return sources.flatMap((source): Feature[] => {
    const seen = auctions
      .flatMap((auction) => readFeatureValues(source, auction))
      .map((value) => (value === '' ? null : (value ?? null)));
    if (seen.every((value) => value === seen[0])) return [];
    const present = seen.filter((value) => value !== null);
    // Numbers may come as text, and a few of them may be a word such as "unknown".
    const numbers = source.name === 'category' ? [] : present.map(Number).filter(Number.isFinite);
    if (numbers.length > MIN_NUMERIC_SHARE * present.length) return [fitNumberFeature(source, numbers)];
    const texts = mostFrequent(present.map(String), MAX_VOCABULARY, MIN_OCCURRENCES);
    return texts.length > 0 ? [{ ...source, texts }] : [];
  });
}
