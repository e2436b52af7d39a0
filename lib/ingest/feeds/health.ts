/** Decides whether a feed has a recent outage, has fallen silent, or is still sending history. */
import { DAY_MS, type Day } from '../../base/day.ts';
import type { TimeZone } from '../../base/time-zone.ts';

/** The oldest that a live feed's last closed day can be: it closes on reports for two days later, which take a third. */
export const MAX_LIVE_LAG_DAYS = 3;

/** A feed's usual rhythm is measured over this many days. */
export const RHYTHM_DAYS = 28;

/** An outage that ended longer ago than this came with an import of history, so nobody is notified. */
const MAX_OUTAGE_AGE_DAYS = 14;

/** How far a feed may exceed its longest recent gap before it counts as silent. */
const SILENCE_GRACE_DAYS = 0.5;

/** A feed whose days come further apart than this is live, however old they are. */
const MAX_BACKFILL_PAUSE_SECONDS = 3600;

/** When the first and the last of a day's streamed reports arrived, in milliseconds since 1970. */
export interface Arrival {
  day: Day;
  first: number;
  last: number;
}

/** The differences between neighbours in an ascending list, longest first. */
const listGaps = (values: number[]): number[] =>
  values
    .slice(1)
    .map((value, index) => value - values[index])
    .sort((a, b) => b - a);

export const isRecentOutage = ({ last }: { last: Day }, lastClosed: Day = last): boolean =>
  last + MAX_OUTAGE_AGE_DAYS >= lastClosed;

/** The longest gap between a feed's recent days, such as a weekend. It is undefined if there is only one day. */
export function findLongestGap(reportedDays: Day[], newest: Day): number | undefined {
  return listGaps(reportedDays.filter((day) => day > newest - RHYTHM_DAYS))[0];
}

/** A live feed is silent once it has been away for longer than its longest gap. A replay of old days may end at will. */
export function isSilent(newest: Arrival, longestGap: number, now: number, zone: TimeZone): boolean {
  const wasLive = zone.dayAt(newest.first) - newest.day <= MAX_LIVE_LAG_DAYS;
  return wasLive && now - newest.last >= (longestGap + SILENCE_GRACE_DAYS) * DAY_MS;
}

/** How long a sender of history must be quiet before it is taken to have finished: twice its habitual pause. */
export function computeQuietSeconds(arrivals: Arrival[], minSeconds: number): number {
  // The longest pause is skipped, because one stall is not a habit.
  const pauseMs = listGaps(arrivals.map(({ first }) => first))[1] ?? 0;
  return Math.max(minSeconds, Math.min(MAX_BACKFILL_PAUSE_SECONDS, (2 * pauseMs) / 1000));
}
