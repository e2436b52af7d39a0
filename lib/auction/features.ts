/** The state of an auction as a table of numbers, one row an ad. Neither ids nor bids are among the features. */
import type { AuctionRequest, Candidate } from '../../schemas/generated.ts';
import { clamp, mean, quantiles } from './statistics.ts';

/** What each unit wanted, by the churn model's scores of one day. */
export type Intents = ReadonlyMap<string, Record<string, number>>;
export type Auction = AuctionRequest & { intents?: Intents };

type Source = { from: 'ad' | 'intent' | 'user' | 'request'; name: string };
type Reader = (auction: Auction, ad: Candidate) => unknown;
type TextFeature = Source & { texts: string[] };
/** With a `floor`, the number is taken as `log(number + floor)`. The edges cut it into levels. */
type NumberFeature = Source & { floor: number | null; centre: number; spread: number; edges: number[] };
export type Feature = TextFeature | NumberFeature;

/**
 * Each cell is a level and a value, stored row after row. A text is its level with a value of 1. A number takes
 * two columns: its level with a value of 1, then its standard score. Level 0 is for the absent and the unseen.
 */
export interface Table {
  ads: Candidate[];
  /** How many levels each column has. */
  sizes: number[];
  levels: Uint8Array;
  values: Float32Array;
}

/** The columns before the features. SLOT and BID stay empty, unless the response model fills them. */
export const [CONSTANT, SLOT, BID, FIRST_FEATURE] = [0, 1, 2, 3];
export const SLOT_LEVELS = 16;

const AD_FIELDS: Record<string, Reader> = {
  category: (_, ad) => ad.category,
  pctr: (_, ad) => ad.pctr,
  pcvr: (_, ad) => ad.pcvr,
  pacr: (_, ad) => ad.pacr,
  item_price: (_, ad) => ad.item_price,
  budget_left: (_, ad) => ad.budget_left,
};
const MOST_NAMES = 32;
const MOST_TEXTS = 255;
const FEWEST_SIGHTINGS = 20;

function readerOf({ from, name }: Source): Reader {
  if (from === 'ad') return AD_FIELDS[name];
  if (from === 'intent') return ({ intents }, ad) => intents?.get(ad.unit_id)?.[name];
  return from === 'user' ? ({ user }) => user?.[name] : (auction) => auction[name as keyof Auction];
}

const variesByAd = ({ from }: Source): boolean => from === 'ad' || from === 'intent';

function commonest(texts: string[], most: number): string[] {
  const counts = new Map<string, number>();
  for (const text of texts) counts.set(text, (counts.get(text) ?? 0) + 1);
  const common = [...counts].filter(([, count]) => count >= FEWEST_SIGHTINGS);
  return common
    .sort((one, other) => other[1] - one[1])
    .slice(0, most)
    .map(([text]) => text);
}

function numberFeature(source: Source, numbers: number[]): NumberFeature {
  const positives = numbers.filter((number) => number > 0);
  const [typical = 1] = quantiles(positives, [0.5]);
  const isSkewed = numbers.every((number) => number >= 0) && mean(positives) > 1.3 * typical;
  const floor = source.from === 'ad' || isSkewed ? typical / 100 : null;
  const scaled = numbers.map((number) => onScale(floor, number));
  const centre = mean(scaled);
  const spread = Math.sqrt(mean(scaled.map((value) => (value - centre) ** 2))) || 1;
  // A number with few values may be a code, such as a segment's, so each value gets a level.
  const distinct = [...new Set(numbers)].sort((one, other) => one - other);
  const edges = distinct.length <= 32 ? distinct.slice(1) : quantiles(numbers, [0.1, 0.3, 0.5, 0.7, 0.9]);
  return { ...source, floor, centre, spread, edges };
}

const onScale = (floor: number | null, number: number): number =>
  floor === null ? number : Math.log(Math.max(number, 0) + floor);

/** The features that vary in these auctions, with their scales and vocabularies. */
export function findFeatures(auctions: Auction[]): Feature[] {
  const intentsOf = ({ intents, candidates }: Auction) => candidates.map((ad) => intents?.get(ad.unit_id));
  const namesIn = (records: Array<object | null | undefined>): string[] =>
    commonest(
      records.flatMap((record) => Object.keys(record ?? {})),
      MOST_NAMES,
    ).sort();
  const sources: Source[] = [
    ...Object.keys(AD_FIELDS).map((name) => ({ from: 'ad', name }) as const),
    ...['slots', 'reserve'].map((name) => ({ from: 'request', name }) as const),
    ...namesIn(auctions.map(({ user }) => user)).map((name) => ({ from: 'user', name }) as const),
    ...namesIn(auctions.flatMap(intentsOf)).map((name) => ({ from: 'intent', name }) as const),
  ];
  return sources.flatMap((source): Feature[] => {
    const read = readerOf(source);
    const seen = auctions.flatMap((auction) =>
      auction.candidates.slice(0, variesByAd(source) ? undefined : 1).map((ad) => read(auction, ad) ?? null),
    );
    if (seen.every((value) => value === seen[0])) return [];
    const present = seen.filter((value) => value !== null);
    // Numbers may come as text, and a few of them may be a word such as "unknown".
    const numbers = source.name === 'category' ? [] : present.map(Number).filter(Number.isFinite);
    if (numbers.length > 0.9 * present.length) return [numberFeature(source, numbers)];
    const texts = commonest(present.map(String), MOST_TEXTS);
    return texts.length > 0 ? [{ ...source, texts }] : [];
  });
}

/** Writes one feature of one auction's ads, from the cell `first` down. What all the ads share is worked out once. */
type Writer = (auction: Auction, table: Table, first: number) => void;

function textWriter(feature: TextFeature): Writer {
  const [read, varies] = [readerOf(feature), variesByAd(feature)];
  const levelOf = new Map(feature.texts.map((text, at) => [text, at + 1]));
  return (auction, { levels, values, sizes }, first) => {
    let level = 0;
    for (let at = 0, cell = first; at < auction.candidates.length; at++, cell += sizes.length) {
      if (varies || at === 0) level = levelOf.get(String(read(auction, auction.candidates[at]))) ?? 0;
      levels[cell] = level;
      values[cell] = 1;
    }
  };
}

function numberWriter(feature: NumberFeature): Writer {
  const [read, varies, { floor, centre, spread }] = [readerOf(feature), variesByAd(feature), feature];
  const edges = Float64Array.from(feature.edges);
  return (auction, { levels, values, sizes }, first) => {
    let level = 0;
    let score = 0;
    for (let at = 0, cell = first; at < auction.candidates.length; at++, cell += sizes.length) {
      if (varies || at === 0) {
        const number = Number(read(auction, auction.candidates[at]) ?? Number.NaN);
        level = Number(!Number.isNaN(number));
        score = level && clamp((onScale(floor, number) - centre) / spread, 4);
        for (let edge = 0; edge < edges.length; edge++) level += Number(number >= edges[edge]);
      }
      levels[cell] = level;
      values[cell] = 1;
      values[cell + 1] = score;
    }
  };
}

export function encoder(features: Feature[]): (auctions: Auction[]) => Table {
  const sizes = [1, SLOT_LEVELS, 1];
  const steps = features.map((feature) => {
    const column = sizes.length;
    sizes.push(...('texts' in feature ? [feature.texts.length + 1] : [feature.edges.length + 2, 1]));
    return { column, write: 'texts' in feature ? textWriter(feature) : numberWriter(feature) };
  });
  return (auctions) => {
    const ads = auctions.length === 1 ? auctions[0].candidates : auctions.flatMap(({ candidates }) => candidates);
    const cells = sizes.length * ads.length;
    const memory = new ArrayBuffer(5 * cells);
    const table = { ads, sizes, values: new Float32Array(memory, 0, cells), levels: new Uint8Array(memory, 4 * cells) };
    for (let cell = CONSTANT; cell < cells; cell += sizes.length) table.values[cell] = 1;
    let start = 0;
    for (const auction of auctions) {
      for (const { column, write } of steps) write(auction, table, start + column);
      start += sizes.length * auction.candidates.length;
    }
    return table;
  };
}
