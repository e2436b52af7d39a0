/** Turns what the store read into a `Market`. It knows no engine, so that workers can do the decoding. */
import type { Target, Verb } from '../../../schemas/generated.ts';
import type { Day } from '../../base/day.ts';
import type { Choice } from '../../coupons/experiment.ts';
import { replayVersions, type Version } from '../../ingest/reports/versions.ts';
import { type Columns, columnsIn, type Memory, reusedMemory } from '../../platform/clickhouse/native-format.ts';
import { MEASURES } from '../features/indicators.ts';
import {
  type AdvertiserHistory,
  type Calendar,
  type Market,
  NEVER,
  type PastAction,
  REPORT,
  REPORT_WIDTH,
} from './history.ts';

/** `unit` is a hash of the unit's id, and `isFirst` starts an advertiser. */
export type Member = Record<'unit' | 'isFirst', number> & Record<'id' | 'advertiser' | 'category', string>;

export interface PackedMarket {
  source: string;
  calendar: Calendar;
  lastClosed: Day;
  /** For each imported file, the last closed day once it was in. */
  closedAfter: Map<number, Day>;
  /** By advertiser. */
  coupons?: Map<string, Choice[]>;
  members: Columns<Member>;
  /** Chunks in Native format, with the rows in no order. They may hold rows of other units too. */
  reports: Uint8Array[];
  actions: Uint8Array[];
}

/** A transfer list, which hands a market to a worker without a copy. Chunks that share their memory are left out. */
export const memoryOf = ({ reports, actions }: PackedMarket): ArrayBuffer[] =>
  [...reports, ...actions].flatMap(({ buffer, length }) =>
    length === buffer.byteLength ? [buffer as ArrayBuffer] : [],
  );

type ReportRow = Record<Exclude<keyof typeof REPORT | keyof Version, 'knownFrom' | 'knownUntil'>, number>;
type ActionRow = Record<'day' | 'at' | 'arrival' | 'target' | 'verb' | 'oldValue' | 'newValue', number> & {
  targetId: string;
};

export const TARGETS: Target[] = ['tag', 'position', 'budget', 'unit'];
export const VERBS: Verb[] = ['add', 'change', 'delete', 'pause', 'resume'];

/** Member `m` has the rows from `order[starts[m]]` up to `order[starts[m + 1]]`, in order of day. */
interface Table<Row> {
  columns: Columns<Row>;
  order: Uint32Array;
  starts: Uint32Array;
}

/** A stable counting sort, for keys below `limit`. */
function sortedBy(keys: Uint32Array, limit: number, rows: Uint32Array): Omit<Table<never>, 'columns'> {
  const [order, starts] = [new Uint32Array(rows.length), new Uint32Array(limit + 2)];
  for (let row = 0; row < keys.length; row++) starts[keys[row] + 2]++;
  for (let key = 1; key < starts.length; key++) starts[key] += starts[key - 1];
  for (let place = 0; place < rows.length; place++) order[starts[keys[rows[place]] + 1]++] = rows[place];
  return { order, starts };
}

function tableOf<Row>(chunks: Uint8Array[], members: Map<number, number>, memory: Memory): Table<Row> {
  const columns = columnsIn<Record<'unit' | 'day', number>>(chunks, memory);
  const { unit = [], day = [] } = columns;
  const [rows, owners] = [new Uint32Array(unit.length), new Uint32Array(unit.length)];
  for (let row = 0; row < unit.length; row++) {
    rows[row] = row;
    owners[row] = row > 0 && unit[row] === unit[row - 1] ? owners[row - 1] : (members.get(unit[row]) ?? members.size);
  }
  const byDay = sortedBy(new Uint32Array(day), NEVER + 1, rows).order;
  return { columns: columns as Columns<Row>, ...sortedBy(owners, members.size + 1, byDay) };
}

/** A day seldom has more rows than this, and for so few an insertion sort is much the fastest. */
const FEW_ROWS = 32;

/** Puts the rows of the day that starts at `from` in order of two columns, and says where they end. */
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
  if (until - from > FEW_ROWS) order.subarray(from, until).sort((a, b) => first[a] - first[b] || second[a] - second[b]);
  for (let next = from + 1; next < until; next++) {
    const row = order[next];
    let place = next;
    for (; place > from; place--) {
      const before = order[place - 1];
      if ((first[before] - first[row] || second[before] - second[row]) <= 0) break;
      order[place] = before;
    }
    order[place] = row;
  }
  return until;
}

/** Each row, in order of arrival, replaces the one before it: nearly every day is so, and needs no replay. */
function isChain({ columns, order }: Table<ReportRow>, from: number, until: number): boolean {
  const { segment, content, reportedAt } = columns;
  for (let place = from + 1; place < until; place++) {
    const [row, before] = [order[place], order[place - 1]];
    if (place - from > FEW_ROWS || segment[row] !== segment[before] || reportedAt[row] < reportedAt[before])
      return false;
    for (let earlier = from; earlier < place; earlier++) if (content[order[earlier]] === content[row]) return false;
  }
  return true;
}

/** The first day on which a row was known, if it restates anything. */
function knownOn({ known, fromFile, arrival }: Columns<ReportRow>, row: number, packed: PackedMarket): Day {
  const latest = fromFile[row] ? (packed.closedAfter.get(arrival[row]) ?? NEVER) : NEVER;
  return Math.min(known[row], latest, packed.lastClosed);
}

/** Adds each version's row, `knownFrom` and `knownUntil`. Those that were replaced by `since` may be left out. */
function addVersions(kept: number[], table: Table<ReportRow>, member: number, packed: PackedMarket, since: Day): void {
  const { columns, order, starts } = table;
  for (let from = starts[member], until = from; from < starts[member + 1]; from = until) {
    until = sortDay(order, from, starts[member + 1], columns.day, columns.arrival, columns.reportedAt);
    const day = columns.day[order[from]];
    if (isChain(table, from, until)) {
      for (let place = from, knownFrom = day; place < until; place++) {
        const knownUntil = place + 1 < until ? Math.max(knownFrom, knownOn(columns, order[place + 1], packed)) : NEVER;
        if (knownUntil > Math.max(since, knownFrom)) kept.push(order[place], knownFrom, knownUntil);
        knownFrom = knownUntil;
      }
      continue;
    }
    const versions = Array.from(order.subarray(from, until), (row) => ({
      row,
      segment: columns.segment[row],
      content: columns.content[row],
      arrival: columns.arrival[row],
      reportedAt: columns.reportedAt[row],
      fromFile: columns.fromFile[row] === 1,
      known: knownOn(columns, row, packed),
    }));
    const replayed = [...replayVersions(day, versions)];
    // Sums of doubles depend on their order, and the order of arrival differs between a file and a stream.
    replayed.sort(([a, early], [b, late]) => a.segment - b.segment || early.knownFrom - late.knownFrom);
    for (const [{ row }, { knownFrom, knownUntil }] of replayed) kept.push(row, knownFrom, knownUntil);
  }
}

const COPIED = ['day', 'endDay', ...MEASURES, 'gmv'] as const;

/** A column at a time, which the processor can read ahead in. */
function copyReports(columns: Columns<ReportRow>, versions: number[], out: Float64Array): void {
  for (let version = 0, at = 0; version < versions.length; version += 3, at += REPORT_WIDTH) {
    out[at + REPORT.knownFrom] = versions[version + 1];
    out[at + REPORT.knownUntil] = versions[version + 2];
  }
  for (const name of COPIED) {
    const values = columns[name];
    for (let version = 0, at: number = REPORT[name]; version < versions.length; version += 3, at += REPORT_WIDTH) {
      out[at] = values[versions[version]];
    }
  }
}

function actionsOf({ columns, order, starts }: Table<ActionRow>, member: number): PastAction[] {
  const { day, at, arrival, target, targetId, verb, oldValue, newValue } = columns;
  const actions: PastAction[] = [];
  for (let place = starts[member], sorted = place; place < starts[member + 1]; place++) {
    if (place === sorted) sorted = sortDay(order, place, starts[member + 1], day, at, arrival);
    const row = order[place];
    actions.push({
      day: day[row],
      target: TARGETS[target[row]],
      targetId: targetId[row],
      verb: VERBS[verb[row]],
      oldValue: oldValue[row],
      newValue: newValue[row],
    });
  }
  return actions;
}

/**
 * Whole advertisers, about `size` units at a time. Small parts stay in the processor's cache, and cost the garbage
 * collector nothing. They share their memory, so each is good only until the next is taken. They serve
 * windows that end on `since` or later.
 */
export function* unpackInParts(packed: PackedMarket, size: number, since: Day, memory: Memory): Generator<Market> {
  const { source, calendar, coupons, members } = packed;
  const { unit, id, advertiser, category, isFirst } = members;
  const places = new Map(Array.from(unit, (hash, member) => [hash, member]));
  const reports = tableOf<ReportRow>(packed.reports, places, memory);
  const actions = tableOf<ActionRow>(packed.actions, places, (name, bytes) => memory(name && `actions.${name}`, bytes));
  let rows = new Float64Array(0);
  for (let first = 0, until = 0; first < id.length; first = until) {
    until = Math.min(id.length, first + size);
    while (until < id.length && !isFirst[until]) until++;
    const most = (reports.starts[until] - reports.starts[first]) * REPORT_WIDTH;
    if (rows.length < most) rows = new Float64Array(most);
    const [advertisers, versions]: [AdvertiserHistory[], number[]] = [[], []];
    for (let member = first; member < until; member++) {
      if (isFirst[member])
        advertisers.push({ id: advertiser[member], units: [], coupons: coupons?.get(advertiser[member]) });
      const before = versions.length;
      addVersions(versions, reports, member, packed, since);
      advertisers[advertisers.length - 1].units.push({
        id: id[member],
        category: category[member],
        reports: rows.subarray((before / 3) * REPORT_WIDTH, (versions.length / 3) * REPORT_WIDTH),
        actions: actionsOf(actions, member),
      });
    }
    copyReports(reports.columns, versions, rows);
    yield { source, calendar, advertisers };
  }
}

/** Empties the list, so that the packed rows can be freed. A market with no members is left out. */
export function unpack(markets: PackedMarket[]): Market[] {
  const memory = reusedMemory();
  return markets.splice(0).flatMap((packed) => [...unpackInParts(packed, Infinity, 0, memory)]);
}
