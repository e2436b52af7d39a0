/** Small sums over a series of days, newest first. */

/** The mean over the days from `from` ago up to `until` ago, as far as there are any. */
export function meanOver(values: number[], from: number, until: number): number {
  let sum = 0;
  const end = Math.min(until, values.length);
  for (let ago = from; ago < end; ago++) sum += values[ago];
  return end > from ? sum / (end - from) : 0;
}

/** A mean in which each day counts `fade` times as much as the day after it. */
export function fadingMean(values: number[], fade: number, days: number = values.length): number {
  let sum = 0;
  let total = 0;
  for (let ago = 0, weight = 1; ago < Math.min(days, values.length) && weight > 1e-3; ago++, weight *= fade) {
    sum += weight * values[ago];
    total += weight;
  }
  return sum / total;
}

/** From -1, for a fall to nothing, to 1, for a rise from nothing. */
export const growth = (now: number, before: number): number =>
  (now - before) / (Math.abs(now) + Math.abs(before) + 1e-9);

/** log(1 + value), for amounts that span orders of magnitude. */
export const tamed = (value: number): number => (value > 0 ? Math.log(1 + value) : 0);
