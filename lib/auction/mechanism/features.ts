/** Which features tell auctions apart, and on what scales. Neither ids nor bids are among them. */
import type { AuctionRequest, Candidate } from '../../../schemas/generated.ts';
import { rememberingLast } from '../../base/memoize.ts';
import { commonest, mean, quantiles } from '../../base/numbers.ts';

/** What each unit wanted, by the churn model's scores of one day. */
export type Intents = ReadonlyMap<string, Record<string, number>>;
export type Auction = AuctionRequest & { intents?: Intents };

type Source = { from: 'ad' | 'intent' | 'user' | 'request'; name: string };
export type TextFeature = Source & { texts: string[] };
/** With a `floor`, the number is taken as `log(number + floor)`. The edges cut it into levels. */
export type NumberFeature = Source & { floor: number | null; centre: number; spread: number; edges: number[] };
export type Feature = TextFeature | NumberFeature;

const AD_FIELDS = ['category', 'pctr', 'pcvr', 'pacr', 'item_price', 'budget_left'];
const MOST_NAMES = 32;
const MOST_TEXTS = 255;
const FEWEST_SIGHTINGS = 20;

/** Each of a unit's intents is a feature, and one lookup serves them all. */
const intentsOf = rememberingLast(({ intents, candidates }: Auction) =>
  candidates.map((ad) => intents?.get(ad.unit_id)),
);

/** A feature's value for each of an auction's ads, or the one value that they share. */
export function valuesOf({ from, name }: Source, auction: Auction): unknown[] {
  if (from === 'ad') return auction.candidates.map((ad) => ad[name as keyof Candidate]);
  if (from === 'intent') return intentsOf(auction).map((intent) => intent?.[name]);
  return [from === 'user' ? auction.user?.[name] : auction[name as keyof Auction]];
}

function numberFeature(source: Source, numbers: number[]): NumberFeature {
  const positives = numbers.filter((number) => number > 0);
  const [typical = 1] = quantiles(positives, [0.5]);
  const isSkewed = numbers.every((number) => number >= 0) && mean(positives) > 1.3 * typical;
  const floor = source.from === 'ad' || isSkewed ? typical / 100 : null;
  const scaled = floor === null ? numbers : numbers.map((number) => Math.log(number > 0 ? number + floor : floor));
  const centre = mean(scaled);
  const spread = Math.sqrt(mean(scaled.map((value) => (value - centre) ** 2))) || 1;
  // A number with few values may be a code, such as a segment's, so each value gets a level.
  const distinct = [...new Set(numbers)].sort((one, other) => one - other);
  const edges = distinct.length <= 32 ? distinct.slice(1) : quantiles(numbers, [0.1, 0.3, 0.5, 0.7, 0.9]);
  return { ...source, floor, centre, spread, edges };
}

function commonNames(records: Array<object | null | undefined>): string[] {
  const names = records.flatMap((record) => Object.keys(record ?? {}));
  return commonest(names, MOST_NAMES, FEWEST_SIGHTINGS).sort();
}

/** The features that vary in these auctions, with their scales and vocabularies. */
export function findFeatures(auctions: Auction[]): Feature[] {
  const sources: Source[] = [
    ...AD_FIELDS.map((name) => ({ from: 'ad', name }) as const),
    ...['slots', 'reserve'].map((name) => ({ from: 'request', name }) as const),
    ...commonNames(auctions.map(({ user }) => user)).map((name) => ({ from: 'user', name }) as const),
    ...commonNames(auctions.flatMap((auction) => intentsOf(auction))).map(
      (name) => ({ from: 'intent', name }) as const,
    ),
  ];
  return sources.flatMap((source): Feature[] => {
    const seen = auctions
      .flatMap((auction) => valuesOf(source, auction))
      .map((value) => (value === '' ? null : (value ?? null)));
    if (seen.every((value) => value === seen[0])) return [];
    const present = seen.filter((value) => value !== null);
    // Numbers may come as text, and a few of them may be a word such as "unknown".
    const numbers = source.name === 'category' ? [] : present.map(Number).filter(Number.isFinite);
    if (numbers.length > 0.9 * present.length) return [numberFeature(source, numbers)];
    const texts = commonest(present.map(String), MOST_TEXTS, FEWEST_SIGHTINGS);
    return texts.length > 0 ? [{ ...source, texts }] : [];
  });
}
