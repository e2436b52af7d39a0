/** Closing a stream's days. It is kept apart from storing, because it waits for what a broker still holds. */
import { type Day, formatDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { zoneNamed } from '../../base/time-zone.ts';
import type { Ports } from '../../platform/process/context.ts';
import type { Settings } from '../../platform/process/settings.ts';
import { storeStatus } from '../status/store.ts';
import { deriveDays } from './derive-jobs.ts';
import { addClosing, changedSources } from './store.ts';

/** Closes the days that later reports have made due, and holes that were backfilled. It is cheap to call often. */
export async function closeDueDays({ store, caughtUp }: Ports): Promise<void> {
  for (const source of await changedSources(store)) {
    const due = await deriveDays(store, source, { quick: true });
    if (due === undefined) continue;
    await caughtUp();
    await addClosing(store, source, due, 'later-reports');
    await deriveDays(store, source);
  }
}

/** Why the sender's word cannot close this day, if it cannot. */
export function notOverYet({ timeZone }: Settings, day: Day): string | undefined {
  if (day < zoneNamed(timeZone).today()) return undefined;
  return `${formatDay(day)} is not over yet in ${timeZone}, so it cannot be closed.`;
}

/** The sender's word that a day's reports are all in. It closes a hole too. */
export async function closeDay(ports: Ports, source: string, day: Day): Promise<void> {
  const { store, settings, caughtUp } = ports;
  const fault = notOverYet(settings, day);
  if (fault) throw new UserError('invalid', fault);
  await caughtUp();
  // Days are scored in order, so the earlier ones that its reports have made due must close first.
  await closeDueDays(ports);
  await addClosing(store, source, day, 'sender');
  await deriveDays(store, source);
}

/** `closeDay`, for a person: the source must have reports, and need not be named if it is the only one. Returns it. */
export async function closeStoredDays(ports: Ports, days: Day[], named?: string): Promise<string> {
  const sources = (await storeStatus(ports.store)).sources.map(({ source }) => source);
  if (sources.length === 0) throw new UserError('too-little-data', 'No reports are stored. Import a file first.');
  const source = named ?? (sources.length === 1 ? sources[0] : '');
  if (!sources.includes(source)) throw new UserError('usage', `Give --source, as one of: ${sources.join(', ')}.`);
  for (const day of days) await closeDay(ports, source, day);
  return source;
}
