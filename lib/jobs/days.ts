/** Closing a stream's days. It is kept apart from storing, because it waits for what a broker still holds. */
import { type Day, formatDay } from '../day.ts';
import { UserError } from '../errors.ts';
import { zoneNamed } from '../records/zone.ts';
import type { Settings } from '../settings.ts';
import { addClosing, changedSources, deriveDays } from '../store/days.ts';
import type { Ports } from './ports.ts';

/** Closes the days that later reports have made due, and holes that were backfilled. One query when nothing changed. */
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
export async function closeDay({ store, settings, caughtUp }: Ports, source: string, day: Day): Promise<void> {
  const fault = notOverYet(settings, day);
  if (fault) throw new UserError('invalid', fault);
  await caughtUp();
  await addClosing(store, source, day, 'sender');
  await deriveDays(store, source);
}
