/** Stores streamed reports and actions, and declares ingest's inputs, importable kinds and recurring jobs. */
import {
  type Action,
  actionSchema,
  type DayClose,
  dayCloseSchema,
  type Report,
  reportSchema,
} from '../../schemas/generated.ts';
import { type Day, parseDay } from '../base/day.ts';
import { UserError } from '../base/errors.ts';
import { getTimeZone } from '../base/time-zone.ts';
import { parseTime, toDateValue } from '../platform/clickhouse/row-binary.ts';
import type { Input, Provenance, StoreCounts } from '../platform/inputs/input.ts';
import type { Context } from '../platform/process/context.ts';
import type { RecurringJob } from '../platform/queue/job.ts';
import { countNewActions, encodeActions, findActionDay, markActionsChanged, publishActions } from './actions/store.ts';
import { checkStagedCurrencies, rateImportKind, rateInput, validateCurrencies } from './currency/jobs.ts';
import { deriveDays } from './days/derive-jobs.ts';
import { checkClosing, closeDay, closeDueDays, deriveChangedDays } from './days/jobs.ts';
import { loadLastClosedDays, markDaysChanged } from './days/store.ts';
import { DEFAULT_SOURCE, nextTimestamp } from './deliveries.ts';
import { alertOnIncidents, alertOnSilence } from './feeds/jobs.ts';
import type { Import } from './imports/record.ts';
import type { ImportKind } from './imports/store.ts';
import {
  countReplacedReports,
  countReportsToReplace,
  hasLaterReports,
  insertLateReports,
  restoreEarlierVersions,
} from './reports/repeat-store.ts';
import { countNewReports, encodeReports, publishReports } from './reports/store.ts';
import { rebuildUnits } from './units/store.ts';

function listDaysBySource<Row extends Report | Action>(
  rows: Row[],
  getDay: (row: Row) => Day,
): { source: string; days: Day[] }[] {
  const daysBySource = new Map<string, Set<Day>>();
  for (const row of rows) {
    const name = row.source ?? DEFAULT_SOURCE;
    daysBySource.set(name, (daysBySource.get(name) ?? new Set<Day>()).add(getDay(row)));
  }
  return Array.from(daysBySource, ([source, days]) => ({ source, days: [...days] }));
}

/** Stores reports durably, and returns the id of their delivery. It closes no day: `closeDueDays` does that. */
export async function appendReports(
  { store, settings }: Context,
  reports: Report[],
  { isRedelivery, arrivedAt }: Provenance = {},
): Promise<number> {
  const delivery = { id: nextTimestamp(reports.length), source: DEFAULT_SOURCE };
  const sources = listDaysBySource(reports, ({ date }) => toDateValue(date));
  const newestDays = new Map(sources.map(({ source, days }) => [source, Math.max(...days)]));
  const lastClosed = await loadLastClosedDays(store);
  const zone = getTimeZone(settings.timeZone);

  // A restatement is known from the last closed day. If it has `reported_at` and comes together with later days, as
  // history does, it is known from the day of that stamp, but no later than the batch's newest day.
  function computeKnownDay({ source, reported_at }: Report): Day {
    const stampedDay = reported_at ? zone.dayAt(parseTime(reported_at)) : 0;
    const name = source ?? DEFAULT_SOURCE;
    return Math.max(lastClosed.get(name) ?? 0, Math.min(stampedDay, newestDays.get(name) ?? 0));
  }

  const rows = encodeReports(reports, delivery, computeKnownDay, arrivedAt);
  const batch = { id: delivery.id, rows, count: reports.length, sources };
  await (arrivedAt ? insertLateReports(store, batch) : store.insert('reports', { ...rows, keepsDuplicates: true }));
  if (!arrivedAt && !isRedelivery) await restoreEarlierVersions(store, batch);
  await markDaysChanged(store, sources, { streamed: true });
  return delivery.id;
}

/** Stores actions durably, and returns the id of their delivery. */
export async function appendActions({ store, settings }: Context, actions: Action[]): Promise<number> {
  const delivery = { id: nextTimestamp(actions.length), source: DEFAULT_SOURCE };
  const zone = getTimeZone(settings.timeZone);
  const sources = listDaysBySource(actions, ({ time }) => findActionDay(parseTime(time), zone));
  await store.insert('actions', encodeActions(actions, delivery, zone));
  await markActionsChanged(store, sources);
  return delivery.id;
}

/** Appends reports and counts the duplicates, which are those that changed no total. */
export async function ingestReports(
  context: Context,
  reports: Report[],
  provenance?: Provenance,
): Promise<StoreCounts> {
  if (reports.length === 0) return { stored: 0, duplicate: 0 };
  const stored = await countNewReports(context.store, await appendReports(context, reports, provenance), reports);
  return { stored, duplicate: reports.length - stored };
}

/** Appends actions and counts the duplicates. */
export async function ingestActions(context: Context, actions: Action[]): Promise<StoreCounts> {
  const stored = await countNewActions(context.store, await appendActions(context, actions));
  return { stored, duplicate: actions.length - stored };
}

const reportInput: Input<Report> = {
  name: 'reports',
  schema: reportSchema,
  service: 'ingest',
  validate: (reports, { store }) => validateCurrencies(store, reports),
  isVersioned: true,
  withdrawal: { key: ['source', 'date', 'unit_id'], optionalKey: ['segment'], blank: { cost: 0 } },
  async store(context, reports, transport, provenance) {
    if (transport === 'http') return ingestReports(context, reports, provenance);
    await appendReports(context, reports, provenance);
    return { stored: reports.length, duplicate: 0 };
  },
};

function describeRefusal(error: unknown): string {
  if (error instanceof UserError) return error.message;
  throw error;
}

/** A close that is refused becomes a dead letter, because it would be refused again on every retry. */
const closeInput: Input<DayClose> = {
  name: 'closes',
  schema: dayCloseSchema,
  service: 'ingest',
  kafkaOnly: true,
  async validate(closes, context) {
    const reasons: (string | undefined)[] = [];
    for (const { source, date } of closes) {
      const checked = checkClosing(context, source ?? DEFAULT_SOURCE, parseDay(date));
      reasons.push(await checked.then(() => undefined, describeRefusal));
    }
    return reasons;
  },
  async store(context, closes) {
    for (const { source, date } of closes) await closeDay(context, source ?? DEFAULT_SOURCE, parseDay(date));
    return { stored: closes.length, duplicate: 0 };
  },
};

/** Actions are an input of churn's, because each one rescores its unit. */
export const ingestInputs: Input[] = [reportInput, closeInput, rateInput];

const listSourceNames = ({ sources }: Import): string[] => sources.map(({ source }) => source);

const reportImportKind: ImportKind<Report> = {
  name: 'reports',
  schema: reportSchema,
  encode: (reports, delivery) => encodeReports(reports, delivery),
  checkStaged: checkStagedCurrencies,
  mayBeOutdated: hasLaterReports,
  countReplaced: countReplacedReports,
  countToReplace: countReportsToReplace,
  async publish(store, { id, sources }, timeZone) {
    const stored = await publishReports(store, { id, timeZone, lastClosed: await loadLastClosedDays(store) });
    await markDaysChanged(store, sources);
    return stored;
  },
  async afterPublish(store, { sources }) {
    for (const { source } of sources) await deriveDays(store, source);
  },
  async afterUndo(store, record) {
    await rebuildUnits(store, listSourceNames(record));
    await markDaysChanged(store, record.sources);
    for (const { source } of record.sources) await deriveDays(store, source);
  },
};

const actionImportKind: ImportKind<Action> = {
  name: 'actions',
  schema: actionSchema,
  encode: encodeActions,
  async publish(store, { id, sources }) {
    const stored = await publishActions(store, id);
    await markActionsChanged(store, sources);
    return stored;
  },
  afterUndo: (store, record) => rebuildUnits(store, listSourceNames(record)),
};

/** Files are imported in this order. Reports need their rates, and actions take their source from reports. */
export const ingestImportKinds: ImportKind[] = [rateImportKind, reportImportKind, actionImportKind];

export const ingestJobs: RecurringJob[] = [
  { name: 'close-days', service: 'scorer', everySeconds: 1, waitFor: ['reports', 'actions'], run: closeDueDays },
  { name: 'sum-days', service: 'scorer', everySeconds: 60, run: deriveChangedDays },
  { name: 'watch-feeds', service: 'scorer', everySeconds: 1, run: alertOnIncidents },
  { name: 'watch-silence', service: 'scorer', everySeconds: 600, run: (context) => alertOnSilence(context) },
];
