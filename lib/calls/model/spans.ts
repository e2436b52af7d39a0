/** Reads daily figures, which are indexed by days ago, so the newest day comes first. */
import { zeros } from '../../base/numbers.ts';

export const WEEK = 7;

/** The total of the days from `from` days ago up to but not including `until` days ago. */
export function sumOver(values: number[], from: number, until: number): number {
  const end = Math.min(until, values.length);
  let total = 0;
  for (let ago = from; ago < end; ago++) total += values[ago];
  return total;
}

/** The mean of those days, or NaN if there are none. */
export const meanOver = (values: number[], from: number, until: number): number =>
  sumOver(values, from, until) / Math.max(0, Math.min(until, values.length) - from);

/** Returns the total of the last 0, 1, 2 or more days, from which `totalOver` gives that of any span in one step. */
export function accumulate(values: number[]): number[] {
  const totals = zeros(values.length + 1);
  for (let ago = 0; ago < values.length; ago++) totals[ago + 1] = totals[ago] + values[ago];
  return totals;
}

export const totalOver = (totals: number[], from: number, until: number): number =>
  totals[Math.min(until, totals.length - 1)] - totals[Math.min(from, totals.length - 1)];

/** The number of days since the last with spend, or −1 if there is none. */
export const countIdleDays = (costs: number[]): number => costs.findIndex((cost) => cost > 0);
