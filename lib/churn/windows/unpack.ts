/** Decodes the rows that the store read into market histories. It runs no queries, so workers can do the decoding. */
import type { Verb } from '../../../schemas/generated.ts';
import { type Day, NEVER } from '../../base/day.ts';
import type { Calendar } from '../../ingest/days/calendar.ts';
import { forEachVersion, type Version } from '../../ingest/reports/versions.ts';
import {
  type Allocator,
  type Columns,
  decodeColumns,
  reusingAllocator,
} from '../../platform/clickhouse/native-format.ts';
import type { CouponAssignment } from './coupon-treatment.ts';
import {
  type AdvertiserHistory,
  type MarketHistory,
  type PastAction,
  REPORT,
  REPORT_MEASURES,
  REPORT_WIDTH,
  TARGETS,
  type Target,
} from './history.ts';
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
  holds: Holds;
  units: Columns<UnitRow>;
  /** Chunks in ClickHouse's Native format. The rows are in no order, and may include those of other units. */
  reports: Uint8Array[];
  actions: Uint8Array[];
}

/** The buffers that can go to a worker without a copy. Chunks that share their buffer are left out. */
export const listTransferables = ({ reports, actions }: PackedMarket): ArrayBuffer[] =>
  [...reports, ...actions].flatMap(({ buffer, length }) =>
    length === buffer.byteLength ? [buffer as ArrayBuffer] : [],
  );

/** The columns that are copied unchanged into a history's report rows. */
const COPIED_COLUMNS = ['day', 'endDay', ...REPORT_MEASURES] as const;

type ReportRow = Record<(typeof COPIED_COLUMNS)[number] | keyof Version | 'rate' | `signal${number}`, number>;
type ActionRow = Record<'day' | 'at' | 'arrival' | 'target' | 'verb' | 'oldValue' | 'newValue', number> & {
  targetId: string;
};

const MONEY_TARGETS: Target[] = ['tag', 'budget'];
/** An action's verb arrives as an index into this list, and its target as one into TARGETS. */
export const VERBS: Verb[] = ['add', 'change', 'delete', 'pause', 'resume'];

/** Group `g` has the rows from `order[starts[g]]` up to `order[starts[g + 1]]`. */
interface Groups {
  order: Uint32Array;
  starts: Uint32Array;
}

/** The rows are grouped by unit, and each unit's rows are in order of day. */
interface RowsByUnit<Row> extends Groups {
  columns: Columns<Row>;
}

/** A stable counting sort of `rows` by their keys, which must be below `keyLimit`. */
function countingSort(rows: Uint32Array, keys: Uint32Array, keyLimit: number): Groups {
  const order = new Uint32Array(rows.length);
  // The counts are shifted by two, so that placing the rows leaves `starts[key]` at the start of that key's group.
  const starts = new Uint32Array(keyLimit + 2);
  for (let row = 0; row < keys.length; row++) starts[keys[row] + 2]++;
  for (let key = 1; key < starts.length; key++) starts[key] += starts[key - 1];
  for (let index = 0; index < rows.length; index++) order[starts[keys[rows[index]] + 1]++] = rows[index];
  return { order, starts };
}

/** `unitIndexes` maps a unit's hash to its index. The rows of other units go into one last group, which nobody reads. */
function groupByUnit<Row>(
  chunks: Uint8Array[],
  unitIndexes: Map<number, number>,
  allocate: Allocator,
): RowsByUnit<Row> {
  const columns = decodeColumns<Record<'unit' | 'day', number>>(chunks, allocate);
  const { unit = [], day = [] } = columns;
  const rows = new Uint32Array(unit.length);
  const owners = new Uint32Array(unit.length);
  for (let row = 0; row < unit.length; row++) {
    rows[row] = row;
    const isSameUnit = row > 0 && unit[row] === unit[row - 1];
    owners[row] = isSameUnit ? owners[row - 1] : (unitIndexes.get(unit[row]) ?? unitIndexes.size);
  }
  const byDay = countingSort(rows, new Uint32Array(day), NEVER + 1).order;
  return { columns: columns as Columns<Row>, ...countingSort(byDay, owners, unitIndexes.size + 1) };
}

/** A unit-day seldom has more rows than this, and for so few an insertion sort is much faster than the built-in one. */
const MAX_INSERTION_SORT_ROWS = 32;

/** Sorts the rows of the day that starts at `order[from]` by two columns, and returns the index at which they end. */
function sortDay(
  order: Uint32Array,
  from: number,
  limit: number,
  day: Day[],
  first: number[],
  second: number[],
): number {
  let until = from + 1;
  while (until < limit && day[order[until]] === day[order[from]]) until++;
  if (until - from > MAX_INSERTION_SORT_ROWS) {
    order.subarray(from, until).sort((a, b) => first[a] - first[b] || second[a] - second[b]);
    return until;
  }
  for (let next = from + 1; next < until; next++) {
    const row = order[next];
    let index = next;
    for (; index > from; index--) {
      const previous = order[index - 1];
      if ((first[previous] - first[row] || second[previous] - second[row]) <= 0) break;
      order[index] = previous;
    }
    order[index] = row;
  }
  return until;
}

/** The first day on which a row was known, if it restates another. */
function findKnownDay({ known, fromFile, arrival }: Columns<ReportRow>, row: number, packed: PackedMarket): Day {
  const closedAfterImport = fromFile[row] ? (packed.closedAfter.get(arrival[row]) ?? NEVER) : NEVER;
  return Math.min(known[row], closedAfterImport, packed.lastClosed);
}

/** A list of versions holds three numbers for each: its row, its `knownFrom` and its `knownUntil`. */
const VERSION_WIDTH = 3;

/** Copies one column at a time, which lets the processor read ahead. */
function copyReports(columns: Columns<ReportRow>, versions: number[], out: Float64Array): void {
  const count = versions.length / VERSION_WIDTH;
  for (let version = 0; version < count; version++) {
    out[version * REPORT_WIDTH + REPORT.knownFrom] = versions[version * VERSION_WIDTH + 1];
    out[version * REPORT_WIDTH + REPORT.knownUntil] = versions[version * VERSION_WIDTH + 2];
  }
  for (const name of COPIED_COLUMNS) {
    const values = columns[name];
    const offset = REPORT[name];
    for (let version = 0; version < count; version++) {
      out[version * REPORT_WIDTH + offset] = values[versions[version * VERSION_WIDTH]];
    }
  }
}

/** Picks the signals of the versions from `firstVersion` to the end of the list. */
function decodeSignals(
  columns: Columns<ReportRow>,
  names: string[],
  versions: number[],
  firstVersion: number,
): Record<string, Float32Array> {
  const entries = names.map((name, index) => {
    const column = columns[`signal${index}`];
    const values = new Float32Array(versions.length / VERSION_WIDTH - firstVersion);
    for (let at = 0; at < values.length; at++) values[at] = column[versions[(firstVersion + at) * VERSION_WIDTH]];
    return [name, values];
  });
  return Object.fromEntries(entries);
}

/** Bids and budgets are in the currency of the unit's reports, and `rate` converts them. */
function decodeActions({ columns, order, starts }: RowsByUnit<ActionRow>, unit: number, rate: number): PastAction[] {
  const { day, at, arrival, target, targetId, verb, oldValue, newValue } = columns;
  const actions: PastAction[] = [];
  let sortedUntil = starts[unit];
  for (let index = starts[unit]; index < starts[unit + 1]; index++) {
    if (index === sortedUntil) sortedUntil = sortDay(order, index, starts[unit + 1], day, at, arrival);
    const row = order[index];
    const scale = MONEY_TARGETS.includes(TARGETS[target[row]]) ? rate : 1;
    actions.push({
      day: day[row],
      target: TARGETS[target[row]],
      targetId: targetId[row],
      verb: VERBS[verb[row]],
      oldValue: oldValue[row] * scale,
      newValue: newValue[row] * scale,
    });
  }
  return actions;
}

/** Splits units into ranges of about `size`, without splitting an advertiser. */
export function* splitByAdvertiser(isFirst: number[], size: number): Generator<{ first: number; until: number }> {
  let first = 0;
  while (first < isFirst.length) {
    let until = Math.min(isFirst.length, first + size);
    while (until < isFirst.length && !isFirst[until]) until++;
    yield { first, until };
    first = until;
  }
}

/**
 * Yields whole advertisers, about `size` units at a time, for windows that end on `since` or later. Small parts stay in
 * the processor's cache. They share one buffer, so each part is valid only until the next is taken.
 */
export function* unpackInParts(
  packed: PackedMarket,
  size: number,
  since: Day,
  allocate: Allocator,
): Generator<MarketHistory> {
  const { source, calendar, coupons, signalNames, units } = packed;
  const unitIndexes = new Map(Array.from(units.unit, (hash, index) => [hash, index]));
  const { columns, order, starts } = groupByUnit<ReportRow>(packed.reports, unitIndexes, allocate);
  const actions = groupByUnit<ActionRow>(packed.actions, unitIndexes, (name, bytes) =>
    allocate(name && `actions.${name}`, bytes),
  );
  const versionTable = { columns, order, getKnownDay: (row: number) => findKnownDay(columns, row, packed) };

  let versions: number[] = [];
  function keepVersion(row: number, knownFrom: Day, knownUntil: Day): void {
    if (knownUntil > since) versions.push(row, knownFrom, knownUntil);
  }
  function addVersions(unit: number): void {
    let from = starts[unit];
    while (from < starts[unit + 1]) {
      const until = sortDay(order, from, starts[unit + 1], columns.day, columns.arrival, columns.reportedAt);
      forEachVersion(versionTable, columns.day[order[from]], from, until, keepVersion);
      from = until;
    }
  }

  let buffer = new Float64Array(0);
  for (const { first, until } of splitByAdvertiser(units.isFirst, size)) {
    const maxLength = (starts[until] - starts[first]) * REPORT_WIDTH;
    if (buffer.length < maxLength) buffer = new Float64Array(maxLength);
    const advertisers: AdvertiserHistory[] = [];
    versions = [];
    for (let unit = first; unit < until; unit++) {
      const advertiserId = units.advertiser[unit];
      if (units.isFirst[unit]) advertisers.push({ id: advertiserId, units: [], coupons: coupons?.get(advertiserId) });
      const firstRow = versions.length / VERSION_WIDTH;
      addVersions(unit);
      const rate = starts[unit] < starts[unit + 1] ? columns.rate[order[starts[unit + 1] - 1]] : 1;
      advertisers[advertisers.length - 1].units.push({
        id: units.id[unit],
        category: units.category[unit],
        reports: buffer.subarray(firstRow * REPORT_WIDTH, (versions.length / VERSION_WIDTH) * REPORT_WIDTH),
        signals: signalNames.length > 0 ? decodeSignals(columns, signalNames, versions, firstRow) : undefined,
        actions: decodeActions(actions, unit, rate),
      });
    }
    copyReports(columns, versions, buffer);
    applyHolds(advertisers, packed.holds);
    yield { source, calendar, advertisers };
  }
}

/** Decodes the markets and empties the list, so that the packed rows can be freed. A market with no units is left out. */
export function unpack(markets: PackedMarket[]): MarketHistory[] {
  const allocate = reusingAllocator();
  return markets.splice(0).flatMap((packed) => [...unpackInParts(packed, Infinity, 0, allocate)]);
}
