/** Tells an outage from a quiet day, by the number of advertisers that spend. It looks only backwards. */
import type { Day } from '../day.ts';

/** Fewer advertisers than this can stop on the same day for reasons of their own. */
const FEWEST_LOST = 3;

/** Twice the log likelihood ratio past which a fall is no chance: 3.5 standard deviations. */
const CRITICAL_DEVIANCE = 12;

/** How many good days make the baseline. After a fall has lasted as long, it is the market's new size. */
const MEMORY = 28;

interface GoodDay {
  day: Day;
  count: number;
  /** Its squared error over a Poisson count's variance, where something was expected of it. */
  surprise?: number;
}

export interface Verdict {
  isOutage: boolean;
  /** 0 until that weekday has been seen. */
  expected: number;
}

const sorted = (values: number[]): number[] => values.toSorted((a, b) => a - b);

/** The market's size over the week of good days that ends before index `end`. Weekends and spikes do not move it. */
function levelBefore(good: GoodDay[], end: number): number {
  const counts = sorted(good.slice(Math.max(0, end - 7), end).map(({ count }) => count));
  return counts[counts.length >> 1];
}

/** The present level, times the share of the level that this weekday usually has. */
function expectedOn(day: Day, good: GoodDay[]): number {
  const shares = good.flatMap((past, index) =>
    (day - past.day) % 7 === 0 ? [past.count / Math.max(1, levelBefore(good, index + 4))] : [],
  );
  return shares.length ? sorted(shares)[(shares.length - 1) >> 1] * levelBefore(good, good.length) : 0;
}

/**
 * How much more, or less, than a Poisson count this market varies. Steady advertisers vary less, and occasional buyers
 * more. It starts from two days' worth of 2, since a young baseline is as noisy as the count.
 */
function dispersion(good: GoodDay[]): number {
  const surprises = [2, 2, ...good.flatMap(({ surprise }) => surprise ?? [])];
  // A single spike must not blind the test for a month, so the largest is left out once there are enough.
  const kept = surprises.length > 9 ? sorted(surprises).slice(0, -1) : surprises;
  return Math.max(0.25, kept.reduce((sum, surprise) => sum + surprise) / kept.length);
}

const deviance = (count: number, expected: number): number =>
  2 * (expected - count + (count ? count * Math.log(count / expected) : 0));

/** Returns a judge, to be given each complete day in order, with its count of spending advertisers. */
export function outageJudge(): (day: Day, count: number) => Verdict {
  let good: GoodDay[] = [];
  let isOutage = false;
  return (day, count) => {
    if (count > 0 && day - (good.at(-1)?.day ?? day) > MEMORY) good = [];
    const expected = expectedOn(day, good);
    // An outage needs strong evidence to begin, and then lasts, through weekends too, until most are back.
    isOutage = isOutage
      ? count <= expected / 2
      : count < expected / 2 &&
        expected - count >= FEWEST_LOST &&
        deviance(count, expected) > CRITICAL_DEVIANCE * dispersion(good);
    const surprise = expected >= 1 ? (count - expected) ** 2 / expected : undefined;
    if (!isOutage) good = [...good.slice(1 - MEMORY), { day, count, surprise }];
    return { isOutage, expected };
  };
}
