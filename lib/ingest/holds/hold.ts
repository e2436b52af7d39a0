/** Data that is held back because it looks incomplete or absurd, and what that means for those who read it. */
import type { Day } from '../../base/day.ts';
import type { Calendar } from '../days/calendar.ts';

/** A run of days on which an advertiser went missing together with many others. */
export interface Absence {
  first: Day;
  last: Day;
  /** From this day on it is taken to have really stopped, so the days count as days of no spend. Otherwise NEVER. */
  stoppedOn: Day;
}

/** An advertiser's own calendar as known on a day: its held days are holes. Without any, it is the market's calendar. */
export function maskHeldDays(calendar: Calendar, holds: Absence[] | undefined, knownOn: Day): Calendar {
  const unknown = holds?.filter(({ stoppedOn }) => knownOn < stoppedOn);
  if (!unknown?.length) return calendar;
  const closed = calendar.closed.slice();
  for (const { first, last } of unknown) {
    closed.fill(0, Math.max(0, first - calendar.first), Math.max(0, last + 1 - calendar.first));
  }
  return { ...calendar, closed };
}

/** Whether it has not spent since a stop that one summary has announced, and so deserves no alert of its own. */
export const hasStoppedWithOthers = (holds: Absence[] | undefined, lastSpendDay: Day, asOf: Day): boolean =>
  holds?.some(({ first, stoppedOn }) => stoppedOn <= asOf && lastSpendDay < first) ?? false;

/** A unit's cost that is absurd beside its own history. Until it is corrected or released, `usual` stands in for it. */
export interface Outlier {
  day: Day;
  unit_id: string;
  advertiser_id: string;
  cost: number;
  usual: number;
}

/** The days on which a unit spent, in order, with each day's cost and clicks. */
export interface UnitSpend {
  unit_id: string;
  advertiser_id: string;
  /** Its earliest planned end, or NEVER. */
  endDay: Day;
  days: Day[];
  costs: number[];
  clicks: number[];
}

export const median = (values: number[]): number => values.toSorted((a, b) => a - b)[(values.length - 1) >> 1];
