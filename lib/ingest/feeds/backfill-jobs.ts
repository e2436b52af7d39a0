import type { Day } from '../../base/day.ts';
import { zoneNamed } from '../../base/time-zone.ts';
import type { Ports } from '../../platform/process/context.ts';
import { reportsArrivedWithin } from '../reports/store.ts';

/** A day is news for this long: a stream closes it when reports arrive for two days later, which takes a third. */
export const NEWS_DAYS = 3;

/** While history is being sent, each of its days is the newest for a moment. So an old day waits for a lull. */
export async function isBackfilling({ store, settings }: Ports, source: string, day: Day): Promise<boolean> {
  const isOld = zoneNamed(settings.timeZone).today() - day > NEWS_DAYS;
  return isOld && reportsArrivedWithin(store, source, settings.quietSeconds);
}
