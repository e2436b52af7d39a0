/** Scores a piece of a market a few units at a time, which keeps them in the processor's cache. Workers run it. */
import { chunk } from 'es-toolkit';
import type { Day } from '../../base/day.ts';
import type { EncodedRows } from '../../platform/clickhouse/row-binary.ts';
import { type AdvertiserHistory, MAX_SIBLINGS, type MarketHistory } from '../windows/history.ts';
import { buildWindows } from '../windows/windows.ts';
import { encodeScores, type RunStamp } from './encode-scores.ts';
import { type Scorer, scoreWith } from './scorer.ts';

/** A part also takes the rest of its last advertiser's units, which brings it to about one inference batch. */
export const UNITS_PER_PART = 56;

/** What to score each piece of a day with. */
export interface PieceScoring extends RunStamp {
  day: Day;
  scorer: Scorer;
}

const cachedScorers = new Map<string, Scorer>();

/** Each request brings a new copy of its model. Reusing the first copy keeps its weights in WebAssembly memory. */
export function reuseScorer(scorer: Scorer): Scorer {
  if (scorer.model && !cachedScorers.has(scorer.id)) cachedScorers.set(scorer.id, scorer);
  return cachedScorers.get(scorer.id) ?? scorer;
}

/** Splits one source's whole advertisers into parts. A very large one is split as the store would split it. */
export function* splitIntoParts(markets: MarketHistory[]): Generator<MarketHistory> {
  const [market] = markets;
  let advertisers: AdvertiserHistory[] = [];
  let size = 0;
  for (const advertiser of markets.flatMap((one) => one.advertisers)) {
    for (const units of chunk(advertiser.units, MAX_SIBLINGS)) {
      advertisers.push({ ...advertiser, units });
      size += units.length;
      if (size < UNITS_PER_PART) continue;
      yield { ...market, advertisers };
      advertisers = [];
      size = 0;
    }
  }
  if (size > 0) yield { ...market, advertisers };
}

/** Returns the scores as encoded rows, which are ready to insert. */
export function scoreParts(
  parts: Iterable<MarketHistory>,
  { day, scorer, ...run }: PieceScoring,
): { scored: number; rows: EncodedRows } {
  const encoded: EncodedRows[] = [];
  let scored = 0;
  for (const part of parts) {
    const scores = scoreWith(reuseScorer(scorer), buildWindows(part, day, scorer.settings));
    encoded.push(encodeScores(scores, run));
    scored += scores.length;
  }
  return { scored, rows: { ...encoded[0], bytes: Buffer.concat(encoded.map(({ bytes }) => bytes)) } };
}
