/** Keeps the stored actions' days in the account's time zone. */
import { putState, readState } from '../../platform/clickhouse/key-value.ts';
import type { Context } from '../../platform/process/context.ts';
import { TIME_ZONE_KEY } from '../days/revision-store.ts';
import { rebuildUnits } from '../units/store.ts';
import { moveActionsToZone } from './store.ts';

/** A zone that is set becomes the store's, and its actions move to their days in it. Otherwise the store's zone is used. */
export async function applyTimeZone({ store, settings }: Pick<Context, 'store' | 'settings'>): Promise<void> {
  const stored = await readState<string>(store, TIME_ZONE_KEY);
  if (!settings.isTimeZoneSet) settings.timeZone = stored ?? settings.timeZone;
  if (!settings.isTimeZoneSet || stored === settings.timeZone) return;
  const sources = await moveActionsToZone(store, settings.timeZone);
  if (sources.length > 0) await rebuildUnits(store, sources);
  await putState(store, TIME_ZONE_KEY, settings.timeZone);
}
