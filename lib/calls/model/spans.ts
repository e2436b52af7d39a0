/** Reads daily figures, which are indexed by days ago, so the newest day comes first. */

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

/** The number of days since the last with spend, or −1 if there is none. */
export const countIdleDays = (costs: number[]): number => costs.findIndex((cost) => cost > 0);

/** The number of days from the first with spend on. */
export const countAge = (costs: number[]): number => costs.findLastIndex((cost) => cost > 0) + 1;
