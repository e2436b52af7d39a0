import { remembering } from './memoize.ts';

/** A calendar day in the account's time zone, counted from 1970-01-01. Records spell it YYYY-MM-DD. */
export type Day = number;

export const DAY_MS = 86_400_000;

/** NaN for what is no date. Remembered, since parsing one costs as much as the rest of its row. */
export const parseDay = remembering((date: string): Day => {
  const instant = new Date(date);
  // Date takes 31 February for a day in March.
  return instant.getUTCDate() === Number(date.slice(8, 10)) ? instant.getTime() / DAY_MS : NaN;
});

export const formatDay = remembering((day: Day): string => new Date(day * DAY_MS).toISOString().slice(0, 10));

const formatMinute = remembering((minute: number): string => new Date(minute * 60_000).toISOString().slice(10, 17));

/** As toISOString, in a quarter of the time. */
export function formatTime(instant: number): string {
  const day = Math.floor(instant / DAY_MS);
  const [minute, rest] = [Math.floor((instant - day * DAY_MS) / 60_000), (instant - day * DAY_MS) % 60_000];
  const digits = String(100_000 + rest);
  return `${formatDay(day)}${formatMinute(minute)}${digits.slice(1, 3)}.${digits.slice(3)}Z`;
}
