/** Tells an outage from a quiet day, by the number of advertisers that spend. It looks only backwards. */
import type { Day } from '../../base/day.ts';
import { mean } from '../../base/numbers.ts';

/** Fewer advertisers than this can stop on the same day for reasons of their own. */
const FEWEST_LOST = 5;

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

interface Verdict {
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
  return Math.max(0.25, mean(surprises));
}

const deviance = (count: number, expected: number): number =>
  2 * (expected - count + (count ? count * Math.log(count / expected) : 0));

/** Returns a judge, to be given each complete day in order, with its count of spending advertisers. */
export function outageJudge(): (day: Day, count: number) => Verdict {
  let good: GoodDay[] = [];
  // A run of days with at most half of the usual count is kept out of the baseline, and its evidence adds up. So a fall
  // that comes in steps is seen, and an outage lasts, through weekends too, until most advertisers are back.
  let low: GoodDay[] = [];
  let evidence = 0;
  return (day, count) => {
    if (count > 0 && day - (good.at(-1)?.day ?? day) > MEMORY) [good, low, evidence] = [[], [], 0];
    const expected = expectedOn(day, good);
    // A rise counts for no more than a fall could, so that a spike does not blind the test for a month.
    const surprise = expected >= 1 ? Math.min(expected, (count - expected) ** 2 / expected) : undefined;
    const today = { day, count, surprise };
    const wasOutage = evidence > CRITICAL_DEVIANCE;
    if (count > expected / 2 && (!wasOutage || count >= FEWEST_LOST)) {
      good = [...good, ...(wasOutage ? [] : low), today].slice(-MEMORY);
      [low, evidence] = [[], 0];
    } else {
      low.push(today);
      if (count < expected / 2 && expected - count >= FEWEST_LOST)
        evidence += deviance(count, expected) / dispersion(good);
    }
    return { isOutage: evidence > CRITICAL_DEVIANCE, expected };
  };
}
