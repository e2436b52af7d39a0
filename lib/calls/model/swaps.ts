/** Finds the units that a twin has replaced. An advertiser's total hides a swap, but a list of units would not. */
import { groupBy } from '../../base/collections.ts';
import { mean } from '../../base/numbers.ts';

/** A twin starts within this many days of the stop, and spends from this share of the old unit's pace to its inverse. */
const MAX_GAP_DAYS = 3;
const MIN_PACE_SHARE = 0.6;
const PACE_DAYS = 7;

interface Unit {
  advertiser: { id: string };
  daily: { cost: number[] };
}

function describeRun<Item extends Unit>(unit: Item) {
  const { cost } = unit.daily;
  const idleDays = cost.findIndex((daily) => daily > 0);
  const age = cost.findLastIndex((daily) => daily > 0) + 1;
  const lastDays = cost.slice(idleDays, Math.min(age, idleDays + PACE_DAYS));
  return { unit, idleDays, age, isNew: age < cost.length, pace: mean(lastDays) };
}

/** Each new unit replaces at most one old one. */
export function findReplacedUnits<Item extends Unit>(units: Item[]): Item[] {
  return [...groupBy(units, ({ advertiser }) => advertiser.id).values()].flatMap((siblings) => {
    const runs = siblings.map(describeRun);
    const twins = runs.filter(({ idleDays, isNew }) => idleDays === 0 && isNew);
    return runs.flatMap(({ unit, idleDays, pace }) => {
      if (idleDays <= 0) return [];
      const index = twins.findIndex(
        (twin) =>
          Math.abs(twin.age - idleDays) <= MAX_GAP_DAYS &&
          Math.min(twin.pace / pace, pace / twin.pace) >= MIN_PACE_SHARE,
      );
      if (index < 0) return [];
      twins.splice(index, 1);
      return [unit];
    });
  });
}
