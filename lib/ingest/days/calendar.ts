/** A source's closed days, in the compact form that the models read. */
import type { Day } from '../../base/day.ts';

/** It runs from the source's first closed day to its last. Index 0 of each array is the day `first`. */
export interface Calendar {
  first: Day;
  /** 1 for a closed day, on which a missing row means no spend. 0 for a hole or an open day, on which it means unknown. */
  closed: Uint8Array;
  /** How many of the source's units spent on each day. */
  spenders: Uint32Array;
  /** The market's spend on each day as a share of the usual. It is 1, except in a slump such as a holiday. */
  levels: Float64Array;
}

export const lastClosedDay = ({ first, closed }: Calendar): Day => first + closed.length - 1;

/** `closedDays` must be in order of day. */
export function buildCalendar(closedDays: { day: Day; spenders: number; level?: number }[]): Calendar {
  const first = closedDays[0]?.day ?? 0;
  const length = (closedDays.at(-1)?.day ?? -1) - first + 1;
  const levels = new Float64Array(length).fill(1);
  const calendar = { first, closed: new Uint8Array(length), spenders: new Uint32Array(length), levels };
  for (const { day, spenders, level = 1 } of closedDays) {
    calendar.closed[day - first] = 1;
    calendar.spenders[day - first] = spenders;
    levels[day - first] = level;
  }
  return calendar;
}
