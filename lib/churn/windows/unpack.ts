/**
 * Decodes what the store read into market histories: each unit's stored window, followed by the later days' rows. It
 * runs no queries, so workers can do the decoding.
 */
import { type Day, NEVER } from '../../base/day.ts';
import type { Calendar } from '../../ingest/days/calendar.ts';
import { forEachVersion, type Version, type VersionTable } from '../../ingest/reports/versions.ts';
import {
  type Allocator,
  type Columns,
  decodeColumns,
  reusingAllocator,
} from '../../platform/clickhouse/native-format.ts';
import type { ReadPlan } from './checkpoint.ts';
import { convertMoney } from './convert-money.ts';
import type { CouponAssignment } from './coupon-treatment.ts';
import type { UnitWindow } from './encode-windows.ts';
import { groupByUnit, type RowsByUnit, sortDay } from './group-rows.ts';
import { type AdvertiserHistory, type MarketHistory, type PastAction, thinActions } from './history.ts';
import {
  type ActionValues,
  HistoryWriter,
  type ReportSource,
  type ReportValues,
  toReportSource,
} from './history-writer.ts';
import { applyHolds, type Holds } from './holds.ts';

export interface UnitRow {
  /** A hash of `id`, by which reports and actions name the unit. */
  unit: number;
  id: string;
  advertiser: string;
  category: string;
  /** 1 for the first unit of an advertiser, or of a part of a large one. */
  isFirst: number;
}

/** A market history that is not yet decoded. */
export interface PackedMarket {
  source: string;
  calendar: Calendar;
  lastClosed: Day;
  /** For each import, the last day that was closed once it was in. */
  closedAfter: Map<number, Day>;
  /** Each advertiser's coupon assignments. */
  coupons?: Map<string, CouponAssignment[]>;
  /** The reports have a column for each, named `signal0`, `signal1` and so on. */
  signalNames: string[];
  /** Exchange rates by the currency's number. If there are none, the reports have no `currency` column. */
  rates: Map<number, number>;
  holds: Holds;
  units: Columns<UnitRow>;
  /** The first day that was asked for. */
  from: Day;
  plan: ReadPlan;
  /** Results in ClickHouse's Native format. The rows are in no order, and may include those of other units. */
  windows: Uint8Array;
  reports: Uint8Array;
  actions: Uint8Array;
}

/** The buffers that can go to a worker without a copy. Small results share their buffer, and are left out. */
export const listTransferables = ({ windows, reports, actions }: PackedMarket): ArrayBuffer[] =>
  [windows, reports, actions].flatMap(({ buffer, length }) =>
    buffer instanceof ArrayBuffer && length === buffer.byteLength ? [buffer] : [],
  );

type ReportRow = ReportValues & Record<keyof Version, number>;
type ActionRow = ActionValues & Record<'day' | 'at' | 'arrival', number>;
/** `unit` and the counts have a value for each window. The rest have one for each report, target or action. */
type WindowRow = ReportValues &
  ActionValues &
  Record<'unit' | 'reportCount' | 'targetCount' | 'actionCount' | 'actionDay' | 'targetPlace', number>;

/** The rows from `first` up to but not including `until`. */
interface Span {
  first: number;
  until: number;
}

interface StoredWindow {
  reports: Span;
  actions: Span;
  firstTarget: number;
}

const NO_ROWS = { first: 0, until: 0 };
const NO_WINDOW: StoredWindow = { reports: NO_ROWS, actions: NO_ROWS, firstTarget: 0 };

/** Narrows rows that are in order of day to those from one day up to but not including another. */
function selectDays(days: Day[], { first, until }: Span, from: Day, before: Day): Span {
  const span = { first, until };
  while (span.first < until && days[span.first] < from) span.first++;
  while (span.until > span.first && days[span.until - 1] >= before) span.until--;
  return span;
}

/** Finds the rows of each window that the plan takes, by the hash of its unit. */
function indexWindows(columns: Columns<WindowRow>, { from, plan }: PackedMarket): Map<number, StoredWindow> {
  const windows = new Map<number, StoredWindow>();
  let { reports, actions, firstTarget } = NO_WINDOW;
  for (let row = 0; row < (columns.unit?.length ?? 0); row++) {
    reports = { first: reports.until, until: reports.until + columns.reportCount[row] };
    actions = { first: actions.until, until: actions.until + columns.actionCount[row] };
    windows.set(columns.unit[row], {
      reports: selectDays(columns.day, reports, from, plan.reportsFrom),
      actions: selectDays(columns.actionDay, actions, 0, plan.actionsFrom),
      firstTarget,
    });
    firstTarget += columns.targetCount[row];
  }
  return windows;
}

/** The first day on which a row was known, if it restates another. */
function findKnownDay({ known, fromFile, arrival }: Columns<ReportRow>, row: number, packed: PackedMarket): Day {
  const closedAfterImport = fromFile[row] ? (packed.closedAfter.get(arrival[row]) ?? NEVER) : NEVER;
  return Math.min(known[row], closedAfterImport, packed.lastClosed);
}

/** A market's columns, and what building its units' histories needs. */
interface Decoded {
  packed: PackedMarket;
  stored: Columns<WindowRow>;
  /** The window of each of the market's units. */
  windows: StoredWindow[];
  reports: RowsByUnit<ReportRow> & VersionTable;
  actions: RowsByUnit<ActionRow>;
  storedSource: ReportSource;
  laterSource: ReportSource;
  writer: HistoryWriter;
  keepVersion(row: number, knownFrom: Day, knownUntil: Day): void;
}

/** The memory that decoding reuses. */
export interface Workspace {
  allocate: Allocator;
  writer: HistoryWriter;
}

export const createWorkspace = (allocate = reusingAllocator()): Workspace => ({
  allocate,
  writer: new HistoryWriter(),
});

function decodeMarket(packed: PackedMarket, since: Day, { allocate, writer }: Workspace): Decoded {
  const unitIndexes = new Map(Array.from(packed.units.unit, (hash, index) => [hash, index]));
  const decode = (table: 'windows' | 'reports' | 'actions') =>
    decodeColumns<WindowRow>(packed[table], (name, bytes) => allocate(`${table}.${name}`, bytes));
  const stored = decode('windows') as Columns<WindowRow>;
  const windows = indexWindows(stored, packed);
  const reports = groupByUnit<ReportRow>(decode('reports'), unitIndexes);
  const { columns, order, starts } = reports;
  return {
    packed,
    stored,
    windows: Array.from(packed.units.unit, (hash) => windows.get(hash) ?? NO_WINDOW),
    reports: { columns, order, starts, getKnownDay: (row) => findKnownDay(columns, row, packed) },
    actions: groupByUnit(decode('actions'), unitIndexes),
    storedSource: toReportSource(stored),
    laterSource: toReportSource(columns),
    writer,
    keepVersion(row, knownFrom, knownUntil) {
      if (knownUntil > since) writer.addReport(row, knownFrom, knownUntil);
    },
  };
}

function listActions({ stored, windows, actions: later, writer }: Decoded, unit: number): PastAction[] {
  const window = windows[unit];
  const { columns, order, starts } = later;
  const actions: PastAction[] = [];
  for (let row = window.actions.first; row < window.actions.until; row++) {
    actions.push(
      writer.addAction(stored, row, stored.actionDay[row], window.firstTarget + stored.targetPlace[row] - 1),
    );
  }
  let sortedUntil = starts[unit];
  for (let index = starts[unit]; index < starts[unit + 1]; index++) {
    if (index === sortedUntil)
      sortedUntil = sortDay(order, index, starts[unit + 1], columns.day, columns.at, columns.arrival);
    actions.push(writer.addAction(columns, order[index], columns.day[order[index]], order[index]));
  }
  return thinActions(actions);
}

/** Adds the versions of the unit's reports that were read from their table. */
function addLaterReports({ reports, writer, keepVersion }: Decoded, unit: number): void {
  const { columns, order, starts } = reports;
  let from = starts[unit];
  while (from < starts[unit + 1]) {
    const day = columns.day[order[from]];
    const until = sortDay(order, from, starts[unit + 1], columns.day, columns.arrival, columns.reportedAt);
    if (until === from + 1) writer.addReport(order[from], day, NEVER);
    else forEachVersion(reports, day, from, until, keepVersion);
    from = until;
  }
}

function readUnit(decoded: Decoded, unit: number): UnitWindow {
  const { packed, stored, writer } = decoded;
  const { columns } = decoded.reports;
  const { units, signalNames, rates } = packed;
  const window = decoded.windows[unit];
  const first = writer.reportCount;
  for (let row = window.reports.first; row < window.reports.until; row++) writer.addReport(row, stored.day[row], NEVER);
  writer.fillReports(decoded.storedSource, first);
  const split = writer.reportCount;
  addLaterReports(decoded, unit);
  writer.fillReports(decoded.laterSource, split);
  const pickSignal = (name: string, index: number) =>
    [name, writer.pickColumn(stored[`signal${index}`], columns[`signal${index}`], first, split)] as const;
  return {
    id: units.id[unit],
    advertiserId: units.advertiser[unit],
    category: units.category[unit],
    currencies: rates.size > 0 ? writer.pickColumn(stored.currency, columns.currency, first, split) : undefined,
    reports: writer.viewReports(first),
    signals: signalNames.length > 0 ? Object.fromEntries(signalNames.map(pickSignal)) : undefined,
    actions: listActions(decoded, unit),
  };
}

/** Splits units into ranges of about `size`, without splitting an advertiser. */
export function* splitByAdvertiser(isFirst: number[], size: number): Generator<Span> {
  let first = 0;
  while (first < isFirst.length) {
    let until = Math.min(isFirst.length, first + size);
    while (until < isFirst.length && !isFirst[until]) until++;
    yield { first, until };
    first = until;
  }
}

/** It sees units as they are stored, before their money is converted and before holds are applied. */
export type ReadListener = (units: UnitWindow[]) => void;

function readPart(decoded: Decoded, { first, until }: Span, onRead?: ReadListener): MarketHistory {
  const { source, calendar, coupons, units, holds, rates } = decoded.packed;
  let rows = decoded.reports.starts[until] - decoded.reports.starts[first];
  for (const { reports } of decoded.windows.slice(first, until)) rows += reports.until - reports.first;
  decoded.writer.reset(rows);
  const histories: UnitWindow[] = [];
  const advertisers: AdvertiserHistory[] = [];
  for (let unit = first; unit < until; unit++) {
    const history = readUnit(decoded, unit);
    const id = history.advertiserId;
    if (units.isFirst[unit]) advertisers.push({ id, units: [], coupons: coupons?.get(id) });
    advertisers[advertisers.length - 1].units.push(history);
    histories.push(history);
  }
  onRead?.(histories);
  for (const history of histories) convertMoney(history, rates);
  applyHolds(advertisers, holds);
  return { source, calendar, advertisers };
}

/**
 * Yields whole advertisers, about `size` units at a time, for scores of the day `since` or later. Small parts stay in the
 * processor's cache. They share the workspace, so each part is valid only until the next is taken.
 */
export function* unpackInParts(
  packed: PackedMarket,
  { size, since, workspace, onRead }: { size: number; since: Day; workspace: Workspace; onRead?: ReadListener },
): Generator<MarketHistory> {
  const decoded = decodeMarket(packed, since, workspace);
  for (const span of splitByAdvertiser(packed.units.isFirst, size)) yield readPart(decoded, span, onRead);
}

/** Decodes the markets and empties the list, so that the packed rows can be freed. A market with no units is left out. */
export function unpack(markets: PackedMarket[]): MarketHistory[] {
  const allocate = reusingAllocator();
  return markets
    .splice(0)
    .flatMap((packed) => [
      ...unpackInParts(packed, { size: Infinity, since: 0, workspace: createWorkspace(allocate) }),
    ]);
}
