/** Lays out units' spend by advertiser and closed day, which is the form in which the market is judged. */
import { groupBy } from '../../base/collections.ts';
import type { Day } from '../../base/day.ts';
import type { UnitSpend } from './hold.ts';

/** Every array of costs is indexed like `Panel.days`. */
export interface PanelAdvertiser {
  id: string;
  costs: Float64Array;
  units: { endDay: Day; costs: Float64Array }[];
}

export interface Panel {
  /** The closed days, in order. */
  days: Day[];
  advertisers: PanelAdvertiser[];
}

export function buildPanel(units: UnitSpend[], days: Day[]): Panel {
  const indexes = new Map(days.map((day, index) => [day, index]));
  const advertisers = Array.from(
    groupBy(units, (unit) => unit.advertiser_id),
    ([id, own]) => {
      const totals = new Float64Array(days.length);
      const dense = own.map((unit) => {
        const costs = new Float64Array(days.length);
        unit.days.forEach((day, row) => {
          const index = indexes.get(day);
          if (index === undefined) return;
          costs[index] = unit.costs[row];
          totals[index] += unit.costs[row];
        });
        return { endDay: unit.endDay, costs };
      });
      return { id, costs: totals, units: dense };
    },
  );
  return { days, advertisers };
}

const WEEK_DAYS = 7;

/** Lists the indexes of the closed days that fall on the same weekday in the previous `weeks` weeks. */
export function listSameWeekdays(days: Day[], index: number, weeks: number): number[] {
  const earlier = Array.from({ length: weeks }, (_, week) =>
    days.lastIndexOf(days[index] - WEEK_DAYS * (week + 1), index),
  );
  return earlier.filter((found) => found >= 0);
}
