/** Calendar days as integers, and the ISO 8601 spelling of days and instants. */
import { memoize } from './memoize.ts';

/** A calendar day in the account's time zone, counted from 1970-01-01. Records spell it YYYY-MM-DD. */
export type Day = number;

export const MINUTE_MS = 60_000;
export const DAY_MS = 86_400_000;

/**
 * Stands for a day that never comes, such as the end of an open-ended campaign. It is the last that ClickHouse's Date
 * holds.
 */
export const NEVER: Day = 65_535;

/** The `end_date` of a report which says that the unit has no planned end. A report that omits it has NEVER. */
export const NO_PLANNED_END: Day = NEVER - 1;

/** Consecutive days, including both ends. */
export interface DayRange {
  from: Day;
  through: Day;
}

/** Returns NaN for an invalid date. It is memoized, because parsing a date costs as much as the rest of its row. */
export const parseDay = memoize((date: string): Day => {
  const instant = new Date(date);
  // Date rolls 31 February over into March, so the day of the month has to be checked.
  return instant.getUTCDate() === Number(date.slice(8, 10)) ? instant.getTime() / DAY_MS : NaN;
});

export const formatDay = memoize((day: Day): string => new Date(day * DAY_MS).toISOString().slice(0, 10));

/** Spells a minute of the day as "THH:MM:". */
const formatMinute = memoize((minute: number): string => new Date(minute * MINUTE_MS).toISOString().slice(10, 17));

/** Gives the same text as toISOString but faster, which matters because every action has a time. */
export function formatTime(instant: number): string {
  const day = Math.floor(instant / DAY_MS);
  const sinceMidnight = instant - day * DAY_MS;
  const minute = Math.floor(sinceMidnight / MINUTE_MS);
  const milliseconds = String(sinceMidnight % MINUTE_MS).padStart(5, '0');
  return `${formatDay(day)}${formatMinute(minute)}${milliseconds.slice(0, 2)}.${milliseconds.slice(2)}Z`;
}
