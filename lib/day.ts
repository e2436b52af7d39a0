/** A calendar day in the account's time zone, counted from 1970-01-01. Records spell it YYYY-MM-DD. */
export type Day = number;

export const DAY_MS = 86_400_000;

export const parseDay = (date: string): Day => Date.parse(date) / DAY_MS;

export const formatDay = (day: Day): string => new Date(day * DAY_MS).toISOString().slice(0, 10);
