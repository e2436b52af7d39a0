/** The retail year: each category's season, the shopping events and the holidays. */
import { DAY_MS, type Day } from '../../base/day.ts';

/** A span of days on which the whole market's traffic and prices differ by these factors. */
export interface RetailEvent {
  name: string;
  first: Day;
  last: Day;
  traffic: number;
  prices: number;
}

const DAYS_IN_YEAR = 365.25;

const toDay = (year: number, month: number, dayOfMonth: number): Day => Date.UTC(year, month - 1, dayOfMonth) / DAY_MS;

function listEvents(year: number): RetailEvent[] {
  const on = (month: number, dayOfMonth: number): Day => toDay(year, month, dayOfMonth);
  // Black Friday falls from 23 to 29 November, and day 1 was a Friday.
  const blackFriday = on(11, 29) - ((on(11, 29) - 1) % 7);
  return [
    { name: 'New Year', first: on(1, 1), last: on(1, 1), traffic: 0.7, prices: 0.9 },
    { name: 'Valentine', first: on(2, 7), last: on(2, 13), traffic: 1.15, prices: 1.05 },
    { name: 'Spring sale', first: on(3, 25), last: on(3, 31), traffic: 1.3, prices: 1.1 },
    { name: 'Summer sale', first: on(7, 8), last: on(7, 11), traffic: 1.7, prices: 1.2 },
    { name: 'Black Friday', first: blackFriday - 4, last: blackFriday + 3, traffic: 1.9, prices: 1.3 },
    { name: 'Christmas gifts', first: on(12, 5), last: on(12, 20), traffic: 1.25, prices: 1.1 },
    { name: 'Christmas', first: on(12, 24), last: on(12, 26), traffic: 0.5, prices: 0.85 },
    { name: 'Year end', first: on(12, 27), last: on(12, 31), traffic: 0.8, prices: 0.9 },
  ];
}

export function findEvent(day: Day): RetailEvent | undefined {
  return listEvents(new Date(day * DAY_MS).getUTCFullYear()).find(({ first, last }) => first <= day && day <= last);
}

/** The factor on a category's traffic. It is highest in the middle of `peakMonth`, and lowest half a year later. */
export function computeSeason(day: Day, { peakMonth, swing }: { peakMonth: number; swing: number }): number {
  return Math.exp(swing * Math.cos((2 * Math.PI * (day - toDay(1970, peakMonth, 15))) / DAYS_IN_YEAR));
}

export function findNextMonth(day: Day): Day {
  const date = new Date(day * DAY_MS);
  return toDay(date.getUTCFullYear(), date.getUTCMonth() + 2, 1);
}
