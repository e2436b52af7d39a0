/** Closes and reopens days. This is separate from storing reports, because it must wait for what Kafka still holds. */
import { range } from 'es-toolkit';
import { type Day, type DayRange, formatDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { getTimeZone } from '../../base/time-zone.ts';
import type { Context } from '../../platform/process/context.ts';
import { releaseHolds } from '../holds/jobs.ts';
import { deleteReleases } from '../holds/store.ts';
import { deriveDays } from './derive-jobs.ts';
import { addWithdrawals } from './revision-store.ts';
import {
  addClosings,
  listChangedSources,
  listDayChanges,
  listDays,
  listKnownSources,
  loadLastClosedDays,
} from './store.ts';

/** Closes the days that later reports have made due, and the holes that were backfilled. It is cheap to call often. */
export async function closeDueDays({ store, caughtUp }: Context): Promise<void> {
  for (const source of await listChangedSources(store)) {
    const due = await deriveDays(store, source, { quick: true });
    if (due === undefined) continue;
    await caughtUp();
    await addClosings(store, source, [due], 'later-reports');
    await deriveDays(store, source);
  }
}

/** Sums the restatements that `closeDueDays` has postponed, so that they too reach the scores. */
export async function deriveChangedDays({ store }: Pick<Context, 'store'>): Promise<void> {
  for (const source of await listChangedSources(store)) await deriveDays(store, source);
}

/** A close may come this many days ahead of the last report, which covers a weekend. It then waits for the reports. */
const MAX_DAYS_AHEAD = 3;

/** The most days that one request may close or reopen. */
const MAX_RANGE_DAYS = 3660;

function listRange({ from, through }: DayRange): Day[] {
  if (through < from) throw new UserError('invalid', `The range ends on ${formatDay(through)}, before it begins.`);
  if (through - from >= MAX_RANGE_DAYS) throw new UserError('invalid', `A range has at most ${MAX_RANGE_DAYS} days.`);
  return range(from, through + 1);
}

/** Closing a day of a misspelt source would create that source, and leave the real day open. */
async function checkSource({ store }: Context, source: string): Promise<void> {
  const known = await listKnownSources(store);
  if (known.includes(source)) return;
  const advice = known.length > 0 ? `Give one of: ${known.join(', ')}.` : 'Send its reports first.';
  throw new UserError('not-found', `Source "${source}" has no reports. ${advice}`);
}

/** Throws a UserError if the days through this one cannot be closed. It first waits for what Kafka still holds. */
export async function checkClosing(context: Context, source: string, through: Day, force = false): Promise<void> {
  const { store, settings, caughtUp } = context;
  const { timeZone } = settings;
  if (through >= getTimeZone(timeZone).today()) {
    throw new UserError('invalid', `${formatDay(through)} is not over yet in ${timeZone}, so it cannot be closed.`);
  }
  await caughtUp();
  await checkSource(context, source);
  if (force) return;
  const [days, changes] = await Promise.all([listDays(store, source), listDayChanges(store, source)]);
  const reported = [...days.filter(({ rows }) => rows > 0), ...changes.filter(({ streamed }) => streamed)];
  const last = Math.max(0, ...reported.map(({ day }) => day));
  if (through - last <= MAX_DAYS_AHEAD) return;
  const problem = `Source "${source}" has no reports after ${formatDay(last)}, so closing ${formatDay(through)} would say that everyone has stopped.`;
  throw new UserError('conflict', `${problem} If that is so, close it with --force, or with ?force=true over HTTP.`);
}

/**
 * Records the sender's word that the days' reports are all in, which closes even a hole. With `force`, it also closes
 * days beyond the last report, and releases what the days hold. Returns the days that still wait for their reports.
 */
export async function closeDays(context: Context, source: string, days: DayRange, force = false): Promise<Day[]> {
  const { store } = context;
  const listed = listRange(days);
  await checkClosing(context, source, days.through, force);
  // Days are scored in order, so the earlier days that these ones' reports have made due must close first.
  await closeDueDays(context);
  await addClosings(store, source, listed, force ? 'forced' : 'sender');
  await deriveDays(store, source);
  if (force) await releaseHolds(context, source, days);
  const closed = new Set((await listDays(store, source)).flatMap(({ day, state }) => (state === 'closed' ? day : [])));
  return listed.filter((day) => !closed.has(day));
}

export const closeDay = (context: Context, source: string, day: Day): Promise<Day[]> =>
  closeDays(context, source, { from: day, through: day });

/** Opens days again, and withdraws what was made from them. A later close, file or report can close them anew. */
export async function reopenDays(context: Context, source: string, days: DayRange): Promise<void> {
  const { store } = context;
  const listed = listRange(days);
  await checkSource(context, source);
  const lastBefore = (await loadLastClosedDays(store)).get(source) ?? 0;
  // A release vouched for the figures as they were, and not for those that will come.
  await deleteReleases(store, source, days);
  await addClosings(store, source, listed, 'reopened');
  await deriveDays(store, source);
  const last = (await loadLastClosedDays(store)).get(source) ?? 0;
  // A day in the middle of the history only becomes unknown, which changes no earlier list, just as a restatement.
  if (last >= lastBefore) return;
  await addWithdrawals(store, [{ source, from: last + 1, since: 0, at: Date.now() }]);
}

/** Chooses the source for `adkeep close`, where it need not be named if the store has only one. */
export async function resolveSource({ store }: Context, named?: string): Promise<string> {
  const known = await listKnownSources(store);
  if (known.length === 0) throw new UserError('too-little-data', 'No reports are stored. Import a file first.');
  if (named !== undefined) return named;
  if (known.length === 1) return known[0];
  throw new UserError('usage', `Give --source, as one of: ${known.join(', ')}.`);
}
