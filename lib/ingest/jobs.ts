/** The one way in for validated reports and actions, from files, HTTP and Kafka. */
import type { Action, AuctionLog, Report } from '../../schemas/generated.ts';
import { encodeImportedLogs } from '../auction/logs/store.ts';
import type { Day } from '../base/day.ts';
import { UserError } from '../base/errors.ts';
import { zoneNamed } from '../base/time-zone.ts';
import { inChunks } from '../platform/clickhouse/engine.ts';
import { dayOf, parseTime } from '../platform/clickhouse/row-binary.ts';
import type { Ports } from '../platform/process/context.ts';
import { countNewActions, encodeActions } from './actions/store.ts';
import { lastClosedDays, noteChanges } from './days/store.ts';
import { DEFAULT_SOURCE, type Kind, stamp } from './deliveries.ts';
import { finishImport } from './imports/publish-jobs.ts';
import { describeStaged, dropAbandoned, dropStaged, type Import, listImports, saveImport } from './imports/store.ts';
import { bucketsOf, countStored, encodeReports } from './reports/store.ts';

export { undoImport } from './imports/publish-jobs.ts';

/** They add up to the number of records given. A duplicate changed no total. */
export interface Counts {
  stored: number;
  duplicate: number;
}

/** Durable on return, which gives the delivery's id. It closes no day: `closeDueDays` does. */
export async function appendReports({ store, settings }: Ports, reports: Report[]): Promise<number> {
  const delivery = { id: stamp(reports.length), source: DEFAULT_SOURCE };
  const daysOf = new Map<string, Set<Day>>();
  for (const { source, date } of reports) {
    const days = daysOf.get(source ?? DEFAULT_SOURCE) ?? new Set();
    if (days.size === 0) daysOf.set(source ?? DEFAULT_SOURCE, days);
    days.add(dayOf(date));
  }
  const sources = Array.from(daysOf, ([source, days]) => ({ source, days: [...days] }));
  const newest = new Map(sources.map(({ source, days }) => [source, Math.max(...days)]));
  const [lastClosed, zone] = [await lastClosedDays(store), zoneNamed(settings.timeZone)];

  // As in a file, a stamped restatement that comes with later days is known from its own day, or from the last of them.
  function knownOf({ source, reported_at }: Report): Day {
    const stamped = reported_at ? zone.dayOf(parseTime(reported_at)) : 0;
    const name = source ?? DEFAULT_SOURCE;
    return Math.max(lastClosed.get(name) ?? 0, Math.min(stamped, newest.get(name) ?? 0));
  }

  await store.insert('reports', encodeReports(reports, delivery, knownOf));
  await noteChanges(store, sources, true);
  return delivery.id;
}

/** Durable on return, which gives the delivery's id. */
export async function appendActions({ store, settings }: Ports, actions: Action[]): Promise<number> {
  const delivery = { id: stamp(actions.length), source: DEFAULT_SOURCE };
  await store.insert('actions', encodeActions(actions, delivery, zoneNamed(settings.timeZone)));
  return delivery.id;
}

/** More than this are spread over most of a day's rows. */
const FEW_UNITS = 500;

/** `appendReports`, for a sender who is told what was new. */
export async function ingestReports(ports: Ports, reports: Report[]): Promise<Counts> {
  if (reports.length === 0) return { stored: 0, duplicate: 0 };
  const days = [...new Set(reports.map(({ date }) => dayOf(date)))];
  const range = { from: Math.min(...days), through: Math.max(...days) };
  const delivery = await appendReports(ports, reports);
  const [ids, more] = inChunks(new Set(reports.map(({ unit_id }) => unit_id)));
  const buckets = more || ids.length > FEW_UNITS ? undefined : await bucketsOf(ports.store, ids);
  const stored = await countStored(ports.store, 'reports', delivery, range, buckets);
  return { stored, duplicate: reports.length - stored };
}

export async function ingestActions(ports: Ports, actions: Action[]): Promise<Counts> {
  const stored = await countNewActions(ports.store, await appendActions(ports, actions));
  return { stored, duplicate: actions.length - stored };
}

export type Batch = Report[] | Action[] | AuctionLog[];

export interface IncomingFile {
  kind: Kind;
  path: string;
  /** Of the records that name none. */
  source?: string;
  /** If this throws, nothing of the file is kept. */
  batches: AsyncIterable<Batch> | Iterable<Batch>;
}

/** Each insert costs some milliseconds and leaves a part to merge, so small batches are joined up to this size. */
const STAGED_BYTES = 4_000_000;

/** Reads the next rows while the last are being written. Returns how many there were. */
async function stage({ store, settings }: Ports, { kind, source, batches }: IncomingFile, id: number): Promise<number> {
  const delivery = { id, source: source ?? DEFAULT_SOURCE, offset: 0 };
  const encode = {
    reports: (batch: Report[]) => encodeReports(batch, delivery),
    actions: (batch: Action[]) => encodeActions(batch, delivery, zoneNamed(settings.timeZone)),
    auctions: (batch: AuctionLog[]) => encodeImportedLogs(batch, id),
  }[kind];
  let [columns, waiting, size] = [[] as string[], [] as Uint8Array[], 0];
  let writing = Promise.resolve();
  async function flush(): Promise<void> {
    await writing;
    writing = store.insert(`staged_${kind}`, { columns, bytes: Buffer.concat(waiting) });
    // A failure is thrown by the next await.
    writing.catch(() => {});
    [waiting, size] = [[], 0];
  }
  try {
    for await (const batch of batches) {
      const encoded = encode(batch as never);
      columns = encoded.columns;
      waiting.push(encoded.bytes);
      size += encoded.bytes.length;
      delivery.offset += batch.length;
      if (size >= STAGED_BYTES) await flush();
    }
    await flush();
  } finally {
    await writing;
  }
  return delivery.offset;
}

/** Reads a file to its end. Nothing of it shows until `publishFile`. */
export async function stageFile(ports: Ports, file: IncomingFile): Promise<Import> {
  const { store, settings } = ports;
  const { kind, path } = file;
  const [id, today] = [stamp(), zoneNamed(settings.timeZone).today()];
  try {
    const [rows] = await Promise.all([stage(ports, file, id), dropAbandoned(store, kind)]);
    const staged = await describeStaged(store, kind, id);
    if (staged.rows !== rows) throw new UserError('conflict', `The store lost part of ${path}. Import it again.`);
    return { id, state: 'staged', path, kind, at: new Date().toISOString(), stored: 0, today, ...staged };
  } catch (error) {
    await dropStaged(store, kind, id);
    throw error;
  }
}

/** `id` is what `undoImport` takes. For a file that was imported before it is that import's, and for an empty one null. */
export type Ingested = Counts & { id: number | null };

export async function publishFile(ports: Ports, record: Import): Promise<Ingested> {
  const { store } = ports;
  const { id, kind, rows, fingerprint } = record;
  const earlier = (await listImports(store)).find(
    (other) => other.state === 'done' && other.kind === kind && other.fingerprint === fingerprint,
  );
  if (earlier || rows === 0) {
    await dropStaged(store, kind, id);
    return { id: earlier?.id ?? null, stored: 0, duplicate: rows };
  }
  const { stored } = await finishImport(ports, await saveImport(store, record)).catch(async (error) => {
    await finishImport(ports, await saveImport(store, { ...record, state: 'undoing' }));
    throw error;
  });
  return { id, stored, duplicate: rows - stored };
}

/** All or nothing: a file is staged whole before any of it is published. */
export const ingestFile = async (ports: Ports, file: IncomingFile): Promise<Ingested> =>
  publishFile(ports, await stageFile(ports, file));
