/** A source's closed days, in the compact form that the models read. */
import type { Day } from '../../base/day.ts';

/** It runs from the source's first closed day to its last. Index 0 of each array is the day `first`. */
export interface Calendar {
  first: Day;
  /** 1 for a closed day, on which a missing row means no spend. 0 for a hole or an open day, on which it means unknown. */
  closed: Uint8Array;
  /** How many of the source's units spent on each day. */
  spenders: Uint32Array;
}

export const lastClosedDay = ({ first, closed }: Calendar): Day => first + closed.length - 1;

/** `closedDays` must be in order of day. */
export function buildCalendar(closedDays: { day: Day; spenders: number }[]): Calendar {
  const first = closedDays[0]?.day ?? 0;
  const length = (closedDays.at(-1)?.day ?? -1) - first + 1;
  const calendar = { first, closed: new Uint8Array(length), spenders: new Uint32Array(length) };
  for (const { day, spenders } of closedDays) {
    calendar.closed[day - first] = 1;
    calendar.spenders[day - first] = spenders;
  }
  return calendar;
}
