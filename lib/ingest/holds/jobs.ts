/** Lists held data for its users, and releases it on their word. */
import { type Day, type DayRange, formatDay, NEVER } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import type { Context } from '../../platform/process/context.ts';
import { deriveDays } from '../days/derive-jobs.ts';
import { markDaysChanged } from '../days/store.ts';
import { addReleases, type DayHolds, listHolds } from './store.ts';

/** An advertiser whose reports are missing, or one unit's absurd cost. */
export interface HeldItem {
  source: string;
  kind: 'advertiser' | 'value';
  first_day: string;
  last_day: string;
  advertiser_id: string;
  unit_id: string | null;
  cost: number | null;
  usual_cost: number | null;
}

function describeHolds({ source, day, absences, outliers }: DayHolds): HeldItem[] {
  const item = {
    source,
    first_day: formatDay(day),
    last_day: formatDay(day),
    unit_id: null,
    cost: null,
    usual_cost: null,
  };
  return [
    ...outliers.map(({ usual, ...value }) => ({ ...item, kind: 'value' as const, ...value, usual_cost: usual })),
    ...absences
      .filter(({ stoppedOn }) => stoppedOn === NEVER)
      .map(({ advertiser_id, last }) => ({
        ...item,
        kind: 'advertiser' as const,
        advertiser_id,
        last_day: formatDay(last),
      })),
  ];
}

/** Lists what is held, newest first. Advertisers that have really stopped are no longer held. */
export async function listHeld({ store }: Context, source?: string): Promise<HeldItem[]> {
  const holds = await listHolds(store, source, { from: 0, through: NEVER });
  return holds.sort((a, b) => b.day - a.day).flatMap(describeHolds);
}

/** Releases the holds that cover any of these days: all of them, or those of one unit or advertiser. Returns how many. */
export async function releaseHolds({ store }: Context, source: string, range: DayRange, id = ''): Promise<number> {
  const isMeant = (item: HeldItem): boolean =>
    item.last_day >= formatDay(range.from) && ['', item.unit_id, item.advertiser_id].includes(id);
  const days: Day[] = [];
  let released = 0;
  for (const holds of await listHolds(store, source, { from: 0, through: range.through })) {
    const count = describeHolds(holds).filter(isMeant).length;
    if (count > 0) days.push(holds.day);
    released += count;
  }
  if (released === 0) return 0;
  await addReleases(
    store,
    days.map((day) => ({ source, day, id })),
  );
  await markDaysChanged(store, [{ source, days }]);
  await deriveDays(store, source);
  return released;
}

export async function requireRelease(context: Context, source: string, range: DayRange, id?: string): Promise<number> {
  const released = await releaseHolds(context, source, range, id);
  if (released > 0) return released;
  const subject = id ? `Nothing of "${id}"` : 'Nothing';
  throw new UserError('not-found', `${subject} is held on those days in source "${source}".`, 'adkeep holds');
}
