/** Closes a stream's days. This is separate from storing reports, because it must wait for what Kafka still holds. */
import { type Day, formatDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { getTimeZone } from '../../base/time-zone.ts';
import type { Context } from '../../platform/process/context.ts';
import { deriveDays } from './derive-jobs.ts';
import { addClosing, listChangedSources, listKnownSources } from './store.ts';

/** Closes the days that later reports have made due, and the holes that were backfilled. It is cheap to call often. */
export async function closeDueDays({ store, caughtUp }: Context): Promise<void> {
  for (const source of await listChangedSources(store)) {
    const due = await deriveDays(store, source, { quick: true });
    if (due === undefined) continue;
    await caughtUp();
    await addClosing(store, source, due, 'later-reports');
    await deriveDays(store, source);
  }
}

/** Returns the reason why a day cannot be closed yet, if there is one. */
export function validateClosingDay(day: Day, timeZone: string): string | undefined {
  if (day < getTimeZone(timeZone).today()) return undefined;
  return `${formatDay(day)} is not over yet in ${timeZone}, so it cannot be closed.`;
}

/**
 * Records the sender's word that a day's reports are all in, which closes even a hole. The HTTP route, the command and
 * the Kafka topic all call this.
 */
export async function closeDay(context: Context, source: string, day: Day): Promise<void> {
  const { store, settings, caughtUp } = context;
  const reason = validateClosingDay(day, settings.timeZone);
  if (reason) throw new UserError('invalid', reason);
  await caughtUp();
  // Closing a day of a misspelt source would create that source, and leave the real day open.
  const known = await listKnownSources(store);
  if (known.length > 0 && !known.includes(source)) {
    throw new UserError('not-found', `Source "${source}" has no reports. Give one of: ${known.join(', ')}.`);
  }
  // Days are scored in order, so the earlier days that this one's reports have made due must close first.
  await closeDueDays(context);
  await addClosing(store, source, day, 'sender');
  await deriveDays(store, source);
}

/** Chooses the source for `adkeep close`, where it need not be named if the store has only one. */
export async function resolveSource({ store }: Context, named?: string): Promise<string> {
  const known = await listKnownSources(store);
  if (known.length === 0) throw new UserError('too-little-data', 'No reports are stored. Import a file first.');
  if (named !== undefined) return named;
  if (known.length === 1) return known[0];
  throw new UserError('usage', `Give --source, as one of: ${known.join(', ')}.`);
}
