/** Decides on which day training's history ends, when its sources end on different days. */
import { sumBy } from 'es-toolkit';
import type { Day } from '../../base/day.ts';

/** A source's first and last closed day, and how many reports those days have. */
export interface WeightedRange {
  source: string;
  first: Day;
  last: Day;
  unitDays: number;
}

/** The history ends on the latest day that sources with this share of all reports have reached. */
const MIN_SHARE = 0.05;

/** Cuts off the days that only a few stray rows have reached, since a model dated ahead could score no real day. */
export function trimStrayDays(ranges: WeightedRange[]): Omit<WeightedRange, 'unitDays'>[] {
  const countReaching = (day: Day): number => sumBy(ranges, ({ last, unitDays }) => (last >= day ? unitDays : 0));
  const needed = MIN_SHARE * sumBy(ranges, ({ unitDays }) => unitDays);
  const through = Math.max(...ranges.map(({ last }) => last).filter((day) => countReaching(day) >= needed));
  return ranges
    .filter(({ first }) => first <= through)
    .map(({ source, first, last }) => ({ source, first, last: Math.min(last, through) }));
}
