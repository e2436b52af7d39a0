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
