/**
 * Tells whether an empty day is an outage or a quiet day, by the number of advertisers that spend. The test is a quasi-Poisson likelihood
 * ratio against a weekly baseline, and it looks only at earlier days.
 */
import type { Day } from '../../base/day.ts';
import { mean } from '../../base/numbers.ts';

/** Fewer advertisers than this can stop on the same day for reasons of their own. */
const MIN_LOST_ADVERTISERS = 5;

/** A fall whose deviance exceeds this is not chance. It corresponds to 3.5 standard deviations. */
const CRITICAL_DEVIANCE = 12;

/** How many normal days make the baseline. A fall that lasts this long is taken for the market's new size. */
const BASELINE_DAYS = 28;

/** Pseudo-observations that start the dispersion at 2, because a young baseline is as noisy as the count itself. */
const DISPERSION_PRIOR = [2, 2];
const MIN_DISPERSION = 0.25;

const WEEK_DAYS = 7;

/** A run of holes. */
export interface Outage {
  source: string;
  first: Day;
  last: Day;
  /** How many advertisers spent on its first day, and how many usually would. Both are 0 for a gap between files. */
  advertisers: number;
  expected: number;
}

interface Observation {
  day: Day;
  count: number;
  /** The squared Pearson residual. It is absent while less than one advertiser is expected. */
  squaredResidual?: number;
}

interface OutageVerdict {
  isOutage: boolean;
  /** The usual count for the day. It is 0 until that weekday has been seen. */
  expected: number;
}

const sortAscending = (values: number[]): number[] => values.toSorted((a, b) => a - b);

/** The market's size: the upper median of the week before index `end`, which weekends and spikes do not move. */
function computeLevel(baseline: Observation[], end: number): number {
  const counts = sortAscending(baseline.slice(Math.max(0, end - WEEK_DAYS), end).map(({ count }) => count));
  return counts[Math.floor(counts.length / 2)];
}

/** The present level times this weekday's seasonal factor, which is its lower median share of the week around it. */
function computeExpected(day: Day, baseline: Observation[]): number {
  const halfWeek = Math.ceil(WEEK_DAYS / 2);
  const shares = baseline.flatMap((past, index) =>
    (day - past.day) % WEEK_DAYS === 0 ? [past.count / Math.max(1, computeLevel(baseline, index + halfWeek))] : [],
  );
  if (shares.length === 0) return 0;
  return sortAscending(shares)[Math.floor((shares.length - 1) / 2)] * computeLevel(baseline, baseline.length);
}

/** The variance of the counts relative to Poisson's. Steady advertisers vary less, and occasional buyers more. */
function estimateDispersion(baseline: Observation[]): number {
  const residuals = baseline.flatMap(({ squaredResidual }) => squaredResidual ?? []);
  return Math.max(MIN_DISPERSION, mean([...DISPERSION_PRIOR, ...residuals]));
}

const poissonDeviance = (count: number, expected: number): number =>
  2 * (expected - count + (count ? count * Math.log(count / expected) : 0));

/** Call the result with each complete day in order, and its number of spending advertisers. */
export function createOutageDetector(): (day: Day, count: number) => OutageVerdict {
  let baseline: Observation[] = [];
  // A run of days with at most half of the usual count stays out of the baseline, and its deviance adds up. This detects
  // a fall that comes in steps, and makes an outage last, through weekends too, until most advertisers are back.
  let lowRun: Observation[] = [];
  let deviance = 0;

  function restartFrom(days: Observation[]): void {
    baseline = days.slice(-BASELINE_DAYS);
    lowRun = [];
    deviance = 0;
  }

  return (day, count) => {
    const isBaselineStale = day - (baseline.at(-1)?.day ?? day) > BASELINE_DAYS;
    if (count > 0 && isBaselineStale) restartFrom([]);
    const expected = computeExpected(day, baseline);
    // The residual is capped at what a total loss would give, so that a spike does not blind the test for a month.
    const squaredResidual = expected >= 1 ? Math.min(expected, (count - expected) ** 2 / expected) : undefined;
    const observation = { day, count, squaredResidual };
    const wasOutage = deviance > CRITICAL_DEVIANCE;
    if (count > expected / 2 && (!wasOutage || count >= MIN_LOST_ADVERTISERS)) {
      restartFrom([...baseline, ...(wasOutage ? [] : lowRun), observation]);
    } else {
      lowRun.push(observation);
      if (count < expected / 2 && expected - count >= MIN_LOST_ADVERTISERS) {
        deviance += poissonDeviance(count, expected) / estimateDispersion(baseline);
      }
    }
    return { isOutage: deviance > CRITICAL_DEVIANCE, expected };
  };
}
