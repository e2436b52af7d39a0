/** A day's totals, and the rules for keeping them up to date as its reports change. */

import { sumBy } from 'es-toolkit';
import type { Day } from '../../base/day.ts';
import type { Claims, DayVerdict } from './classify.ts';

export interface DayTotals {
  /** The number of unit-days, including those with no cost. */
  rows: number;
  /** An exact decimal. */
  cost: string;
  /** How many units spent. */
  spenders: number;
  /** How many advertisers spent. */
  advertisers: number;
  /** A hash of the current reports. */
  digest: string;
}

/** A row of the `days` table. */
export interface SourceDay extends DayTotals, DayVerdict {
  source: string;
  day: Day;
  /** How many changes to the day's reports the totals include. */
  changes: number;
  /** The market's spend as a share of the usual. It is 1 except in a slump. */
  level: number;
  /** When anything that a score reads of this day last changed, in microseconds. It is 0 until the day first closes. */
  revision: number;
}

export const EMPTY_TOTALS: DayTotals = { rows: 0, cost: '0', spenders: 0, advertisers: 0, digest: '' };

/** A quick run sums closed days again only while they have no more rows than this. */
const MAX_QUICK_ROWS = 200_000;

/** Selects the changed days that a quick run sums: those that could change state, and those that are cheap to sum. */
export function selectUrgentDays(changed: SourceDay[], { files, confirmed, dueThrough }: Claims): SourceDay[] {
  const fileEnds = files.map(({ days, today }) => Math.min(days[days.length - 1], today - 1));
  const claimedThrough = Math.max(dueThrough, ...confirmed, ...fileEnds);
  const isCheap = sumBy(changed, ({ state, rows }) => (state === 'closed' ? rows : 0)) <= MAX_QUICK_ROWS;
  // For a day that nobody calls complete, it matters only whether it has more than a single row.
  return changed.filter(({ day, state, rows }) => (state === 'closed' ? isCheap : day <= claimedThrough || rows < 2));
}

/** Features read `spenders`, so a restatement of a closed day must not reach back through it into earlier scores. */
export function updateTotals(day: SourceDay, totals: DayTotals): SourceDay {
  const isRestatement = day.state === 'closed' && day.rows === totals.rows;
  return { ...day, ...totals, spenders: isRestatement ? day.spenders : totals.spenders };
}

/** Whether a score that read the day as it was `before` is out of date. No score reads a day that is not closed. */
export function isRevised(before: SourceDay | undefined, after: SourceDay): boolean {
  if (before?.state !== 'closed') return after.state === 'closed';
  return (['state', 'digest', 'cost', 'level'] as const).some((name) => before[name] !== after[name]);
}
