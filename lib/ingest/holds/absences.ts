/**
 * Tells missing data from churn by how many regular advertisers go missing together. The test is a quasi-binomial
 * likelihood ratio against the recent days, and it looks only at earlier days.
 */
import { meanBy, sumBy } from 'es-toolkit';
import { type Day, NEVER } from '../../base/day.ts';
import type { Absence } from './hold.ts';
import { listSameWeekdays, type Panel, type PanelAdvertiser } from './panel.ts';

/** Advertisers that are still missing after this many closed days have really stopped. */
export const MAX_HELD_DAYS = 7;

/** How many ordinary days make the baseline, and how many of them the test needs. */
export const BASELINE_DAYS = 28;
const MIN_BASELINE_DAYS = 2;

/** Fewer advertisers than this, or a smaller share, can stop on the same day for reasons of their own. */
const MIN_EXCESS_ADVERTISERS = 5;
const MIN_EXCESS_SHARE = 0.1;

/** An excess whose deviance is above this is not chance. It corresponds to four standard deviations. */
const CRITICAL_DEVIANCE = 16;

/** A unit is missing if it spends less than this share of its usual, after allowing for the market's level. */
const MISSING_SPEND_SHARE = 0.2;

/**
 * Many campaigns end with the month while their advertisers go on. So only an advertiser that misses most of its units
 * is evidence of a gap. Once there is one, an advertiser that misses this share of them is held.
 */
const HELD_UNITS_SHARE = 0.25;

/** The feed has recovered once this share of the missing regular advertisers are back. The rest have left by chance. */
const RECOVERED_SHARE = 2 / 3;

const RECENT_DAYS = 3;
const REFERENCE_WEEKS = 2;

/** Far more advertisers went missing on `first` than chance allows. The feed recovered on `until`, or NEVER so far. */
export interface Gap {
  first: Day;
  until: Day;
}

interface Market extends Panel {
  levels: number[];
}

/** A unit that was expected to spend about `usual`. */
interface ExpectedUnit {
  costs: Float64Array;
  usual: number;
}

/** The lowest spend on these days, or Infinity if there was none. */
function findLowestSpend(costs: Float64Array, indexes: number[], levels: number[]): number {
  let lowest = Infinity;
  for (const index of indexes) if (costs[index] > 0) lowest = Math.min(lowest, costs[index] / levels[index]);
  return lowest;
}

/**
 * Builds the function that lists the units which an advertiser is expected to have on a day. A regular unit has spent
 * both lately and on this weekday. Without `regularOnly`, it is also enough to have spent on the day before,
 * and a unit that had already stopped by then is not expected.
 */
function expectUnits({ days, levels }: Market, index: number, regularOnly: boolean) {
  const weekdays = listSameWeekdays(days, index, REFERENCE_WEEKS);
  const recentDays = Array.from({ length: RECENT_DAYS }, (_, ago) => index - 1 - ago);
  const [weekBeforeLastDay] = listSameWeekdays(days, index - 1, 1);
  const hasStopped = (costs: Float64Array): boolean => costs[index - 1] === 0 && costs[weekBeforeLastDay] > 0;
  return ({ units }: PanelAdvertiser): ExpectedUnit[] => {
    const expected: ExpectedUnit[] = [];
    for (const { costs, endDay } of units) {
      const recent = findLowestSpend(costs, recentDays, levels);
      if (recent === Infinity || endDay < days[index] || (!regularOnly && hasStopped(costs))) continue;
      const weekly = findLowestSpend(costs, weekdays, levels);
      if (weekly < Infinity || (!regularOnly && costs[index - 1] > 0)) {
        expected.push({ costs, usual: Math.min(recent, weekly) });
      }
    }
    return expected;
  };
}

const selectMissing = (units: ExpectedUnit[], index: number, { levels }: Market): ExpectedUnit[] =>
  units.filter(({ costs, usual }) => costs[index] < MISSING_SPEND_SHARE * usual * levels[index]);

/** Whether most of an advertiser's expected units are missing, and no others have taken over their spend. */
function isMissing({ costs }: PanelAdvertiser, expected: ExpectedUnit[], index: number, market: Market): boolean {
  if (2 * selectMissing(expected, index, market).length <= expected.length) return false;
  return costs[index] < sumBy(expected, ({ usual }) => usual) * market.levels[index];
}

/** Counts the closed days in a row, from `index` on, for which an advertiser with these units would be held. */
function countMissingDays(expected: ExpectedUnit[], index: number, market: Market): number {
  const lost = selectMissing(expected, index, market);
  if (lost.length === 0 || lost.length < HELD_UNITS_SHARE * expected.length) return 0;
  let count = 1;
  while (count <= MAX_HELD_DAYS && 2 * selectMissing(lost, index + count, market).length > lost.length) count++;
  return count;
}

interface Turnout {
  day: Day;
  regulars: number;
  missing: number;
}

/** The share of regulars who go missing on these days, with half a pseudo-observation that keeps it above zero. */
const computeRate = (turnouts: Turnout[]): number =>
  (sumBy(turnouts, ({ missing }) => missing) + 0.5) / (sumBy(turnouts, ({ regulars }) => regulars) + 1);

function binomialDeviance({ regulars, missing }: Turnout, rate: number): number {
  const term = (count: number, expected: number): number => (count ? count * Math.log(count / expected) : 0);
  return 2 * (term(missing, regulars * rate) + term(regulars - missing, regulars * (1 - rate)));
}

function isBeyondChance(turnout: Turnout, baseline: Turnout[]): boolean {
  if (baseline.length < MIN_BASELINE_DAYS) return false;
  const { day, regulars, missing } = turnout;
  const overallRate = computeRate(baseline);
  const sameWeekdays = baseline.filter((past) => (day - past.day) % 7 === 0);
  const rate = sameWeekdays.length > 0 ? Math.max(overallRate, computeRate(sameWeekdays)) : overallRate;
  if (missing - rate * regulars < Math.max(MIN_EXCESS_ADVERTISERS, MIN_EXCESS_SHARE * regulars)) return false;
  const dispersion = meanBy(baseline, (past) => binomialDeviance(past, overallRate));
  return binomialDeviance(turnout, rate) > CRITICAL_DEVIANCE * Math.max(1, dispersion);
}

/** Finds the gaps in a market, or in a sample of its advertisers. */
export function findGaps(market: Market): Gap[] {
  const { days, advertisers } = market;
  const gaps: Gap[] = [];
  const baseline: Turnout[] = [];
  // An advertiser that is already held must not count as missing again. This is the index at which each one is free.
  const heldUntil = new Map<PanelAdvertiser, number>();
  for (const [index, day] of days.entries()) {
    const listExpected = expectUnits(market, index, true);
    const missingDays = new Map<PanelAdvertiser, number>();
    const turnout = { day, regulars: 0, missing: 0 };
    for (const advertiser of advertisers) {
      const expected = (heldUntil.get(advertiser) ?? 0) > index ? [] : listExpected(advertiser);
      if (expected.length === 0) continue;
      turnout.regulars++;
      if (!isMissing(advertiser, expected, index, market)) continue;
      missingDays.set(advertiser, countMissingDays(expected, index, market));
    }
    turnout.missing = missingDays.size;
    if (isBeyondChance(turnout, baseline.slice(-BASELINE_DAYS))) {
      const length = [...missingDays.values()].sort((a, b) => a - b)[Math.floor(RECOVERED_SHARE * turnout.missing)];
      gaps.push({ first: day, until: days[index + length] ?? NEVER });
      for (const [advertiser, count] of missingDays) heldUntil.set(advertiser, index + Math.min(count, length));
    } else if (turnout.regulars > 0) baseline.push(turnout);
  }
  return gaps;
}

/** Lists who is held in these gaps, and for how long. An advertiser's absences depend on no other advertiser. */
export function listAbsences(market: Market, gaps: Gap[]): (Absence & { advertiser_id: string })[] {
  const { days, advertisers } = market;
  const lastHeld = new Map<PanelAdvertiser, Day>();
  return gaps.flatMap(({ first, until }) => {
    const index = days.indexOf(first);
    const maxCount = until === NEVER ? Infinity : days.indexOf(until) - index;
    const listExpected = expectUnits(market, index, false);
    return advertisers.flatMap((advertiser) => {
      const count = Math.min(maxCount, countMissingDays(listExpected(advertiser), index, market));
      if (count === 0 || (lastHeld.get(advertiser) ?? 0) >= first) return [];
      const last = days[index + Math.min(count, MAX_HELD_DAYS) - 1];
      lastHeld.set(advertiser, last);
      const stoppedOn = count > MAX_HELD_DAYS ? days[index + MAX_HELD_DAYS] : NEVER;
      return [{ advertiser_id: advertiser.id, first, last, stoppedOn }];
    });
  });
}
