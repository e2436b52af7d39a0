/**
 * Decides which of a unit-day's stored rows was current at each time. Taken in order of arrival, the rules are:
 *
 * 1. A streamed row whose `content` was seen before is ignored. A file may go back to earlier values, and so may a
 *    stream, whose report then gets a new `content` in repeat-store.ts.
 * 2. A row replaces the current row of its segment, unless its `reported_at` is earlier than one seen for that segment.
 * 3. A whole-day row replaces the segments that arrived before it, and a segment replaces an earlier whole-day row.
 *
 * `currentReportsSql` in store.ts restates them in SQL, and a property test holds the two equal.
 */
import { type Day, NEVER } from '../../base/day.ts';

/** One stored row of a unit's day. */
export interface Version {
  /** A hash of the segment's name, or WHOLE_DAY. */
  segment: number;
  /** A hash of all of its fields. */
  content: number;
  /** The rows of one file share their arrival. */
  arrival: number;
  /** In milliseconds since 1970, or 0 when absent. */
  reportedAt: number;
  fromFile: boolean;
  /** If it restates another row, the first day whose score may use it. */
  known: Day;
}

export const WHOLE_DAY = 0;

/** A version was current from `knownFrom` up to but not including `knownUntil`. */
export interface Validity {
  knownFrom: Day;
  knownUntil: Day;
}

/** Applies the rules to the rows of one unit-day, and returns those that were ever current. */
export function replayVersions<Row extends Version>(day: Day, rows: Row[]): Map<Row, Validity> {
  const validity = new Map<Row, Validity>();
  const currentBySegment = new Map<number, Row>();
  const latestStamps = new Map<number, number>();
  const seenContents = new Set<number>();
  // The day of the last switch between a whole day and segments. A segment that is added later is known from then.
  let lastSwitch = day;

  for (const row of rows.toSorted((a, b) => a.arrival - b.arrival || a.reportedAt - b.reportedAt)) {
    const isRedelivered = !row.fromFile && seenContents.has(row.content);
    const isOutdated = row.reportedAt > 0 && row.reportedAt < (latestStamps.get(row.segment) ?? 0);
    seenContents.add(row.content);
    if (isRedelivered || isOutdated) continue;
    if (row.reportedAt) latestStamps.set(row.segment, row.reportedAt);

    const overlapping =
      row.segment === WHOLE_DAY
        ? [...currentBySegment.values()]
        : [currentBySegment.get(row.segment), currentBySegment.get(WHOLE_DAY)];
    const replaced = overlapping.filter(
      (old): old is Row => old !== undefined && (old.segment === row.segment || old.arrival < row.arrival),
    );
    const periods = replaced.map((old) => validity.get(old) as Validity);
    const knownFrom = periods.reduce((latest, period) => Math.max(latest, row.known, period.knownFrom), lastSwitch);
    for (const period of periods) period.knownUntil = knownFrom;
    for (const old of replaced) {
      currentBySegment.delete(old.segment);
      if (old.segment !== row.segment) lastSwitch = knownFrom;
    }
    currentBySegment.set(row.segment, row);
    validity.set(row, { knownFrom, knownUntil: NEVER });
  }
  for (const [row, { knownFrom, knownUntil }] of validity) if (knownFrom === knownUntil) validity.delete(row);
  return validity;
}

/** Many versions as columns, which is how the store returns them. */
export interface VersionTable {
  columns: Record<Exclude<keyof Version, 'known'>, ArrayLike<number>>;
  /** Row numbers. Those of one unit-day are adjacent, and sorted by `arrival` and then by `reportedAt`. */
  order: Uint32Array;
  /** Returns a row's `known`. */
  getKnownDay(row: number): Day;
}

/** The search for a repeated row is quadratic, so longer runs of rows are always replayed. */
const MAX_SHORTCUT_ROWS = 32;

/** Whether no rule but plain replacement applies: there is one segment, no redelivery and no outdated stamp. */
function isPlainSuccession({ columns, order }: VersionTable, from: number, until: number): boolean {
  if (until - from > MAX_SHORTCUT_ROWS) return false;
  const { segment, content, reportedAt } = columns;
  for (let index = from + 1; index < until; index++) {
    const row = order[index];
    const previous = order[index - 1];
    if (segment[row] !== segment[previous] || reportedAt[row] < reportedAt[previous]) return false;
    for (let earlier = from; earlier < index; earlier++) if (content[order[earlier]] === content[row]) return false;
  }
  return true;
}

/**
 * `replayVersions` for the unit-day whose rows run from `order[from]` up to `order[until]`. Versions are visited by
 * segment and then by time, so that their sum in floating point does not depend on the order of arrival.
 */
export function forEachVersion(
  table: VersionTable,
  day: Day,
  from: number,
  until: number,
  visit: (row: number, knownFrom: Day, knownUntil: Day) => void,
): void {
  const { columns, order, getKnownDay } = table;
  // The daily job reads a hundred million unit-days, and nearly all can take this shortcut, which allocates nothing.
  if (isPlainSuccession(table, from, until)) {
    let knownFrom = day;
    for (let index = from; index < until; index++) {
      const knownUntil = index + 1 < until ? Math.max(knownFrom, getKnownDay(order[index + 1])) : NEVER;
      if (knownFrom < knownUntil) visit(order[index], knownFrom, knownUntil);
      knownFrom = knownUntil;
    }
    return;
  }
  const versions = Array.from(order.subarray(from, until), (row) => ({
    row,
    segment: columns.segment[row],
    content: columns.content[row],
    arrival: columns.arrival[row],
    reportedAt: columns.reportedAt[row],
    fromFile: columns.fromFile[row] === 1,
    known: getKnownDay(row),
  }));
  const replayed = [...replayVersions(day, versions)];
  replayed.sort(([a, aPeriod], [b, bPeriod]) => a.segment - b.segment || aPeriod.knownFrom - bPeriod.knownFrom);
  for (const [{ row }, { knownFrom, knownUntil }] of replayed) visit(row, knownFrom, knownUntil);
}
