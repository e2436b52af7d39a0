/**
 * What happens to a file once it is staged. Each step is harmless to repeat and is recorded when done, so whoever opens
 * the store next finishes an import, or an undo, that was killed.
 */

import { publishAuctions } from '../../auction/logs/store.ts';
import { UserError } from '../../base/errors.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { publishActions } from '../actions/store.ts';
import { deriveDays } from '../days/derive-jobs.ts';
import { lastClosedDays, noteChanges } from '../days/store.ts';
import { publishReports } from '../reports/store.ts';
import { rebuildUnits } from '../units/store.ts';
import { deleteImported, dropStaged, type Import, isStagedWhole, listImports, saveImport } from './store.ts';

/** The part of `Ports` that is ready while they are being opened. */
interface Opening {
  store: Store;
  settings: { timeZone: string };
}

async function publish({ store, settings }: Opening, record: Import): Promise<Import> {
  const { id, kind, sources } = record;
  if (kind === 'actions') return { ...record, state: 'published', stored: await publishActions(store, id) };
  if (kind === 'auctions') return { ...record, state: 'published', stored: await publishAuctions(store, id) };
  const stored = await publishReports(store, { id, ...settings, lastClosed: await lastClosedDays(store) });
  await noteChanges(store, sources);
  return { ...record, state: 'published', stored };
}

async function closeItsDays({ store }: Opening, record: Import): Promise<Import> {
  await dropStaged(store, record.kind, record.id);
  if (record.kind === 'reports') for (const { source } of record.sources) await deriveDays(store, source);
  const lastClosed = await lastClosedDays(store);
  const sources = record.sources.map((of) => ({ ...of, closed: lastClosed.get(of.source) ?? 0 }));
  return { ...record, state: 'done', sources };
}

async function takeBack({ store }: Opening, record: Import): Promise<Import> {
  const sources = record.kind === 'auctions' ? [] : record.sources.map(({ source }) => source);
  await dropStaged(store, record.kind, record.id);
  await deleteImported(store, record);
  await rebuildUnits(store, sources);
  if (record.kind === 'reports') await noteChanges(store, record.sources);
  for (const source of sources) await deriveDays(store, source);
  return { ...record, state: 'undone' };
}

const NEXT_STEP = { staged: publish, published: closeItsDays, undoing: takeBack, done: null, undone: null };

export async function finishImport(ports: Opening, record: Import): Promise<Import> {
  const step = NEXT_STEP[record.state];
  return step ? finishImport(ports, await saveImport(ports.store, await step(ports, record))) : record;
}

/** Another process may have just published them, and dropped them: but it records that first. */
async function hasLostRows(store: Store, record: Import): Promise<boolean> {
  if (record.state !== 'staged' || (await isStagedWhole(store, record))) return false;
  return (await listImports(store)).some(({ id, state }) => id === record.id && state === 'staged');
}

/** Finishes each import that was cut short or, if it can no longer be whole, takes it back. */
export async function finishInterrupted(ports: Opening): Promise<void> {
  const { store } = ports;
  for (const record of (await listImports(store)).reverse()) {
    const isLost = await hasLostRows(store, record);
    await finishImport(ports, isLost ? await saveImport(store, { ...record, state: 'undoing' }) : record);
  }
}

/** Takes back a file's rows, and the days that it closed. It can then be imported again. */
export async function undoImport(ports: Opening, id: number): Promise<Import> {
  const imports = await listImports(ports.store);
  const record = imports.find((other) => other.id === id);
  if (!record) throw new UserError('not-found', `There is no import ${id}, or it has been undone.`);
  // What a later file only repeated was not stored again, and would go with this one.
  const overlaps = ({ sources }: Import): boolean =>
    sources.some(({ source, days }) =>
      record.sources.some((own) => own.source === source && own.days.some((day) => days.includes(day))),
    );
  const dependent = imports.find(
    (other) => other.id > id && other.kind === record.kind && other.stored < other.rows && overlaps(other),
  );
  if (dependent) {
    const advice = `Undo that one (${dependent.id}) first, and import it again afterwards.`;
    throw new UserError('conflict', `${dependent.path} was imported later and repeats rows of these days. ${advice}`);
  }
  return finishImport(ports, await saveImport(ports.store, { ...record, state: 'undoing' }));
}
