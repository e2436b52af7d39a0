import type { Day } from '../../base/day.ts';
import { NEVER } from '../../churn/windows/history.ts';

/** One stored row of a unit's day. */
export interface Version {
  /** A hash, and 0 for the whole day. */
  segment: number;
  content: number;
  arrival: number;
  /** 0 when absent. */
  reportedAt: number;
  fromFile: boolean;
  /** If it restates anything, the first day on which that was known. */
  known: Day;
}

/** It was current from `knownFrom` up to but not including `knownUntil`. */
export interface Validity {
  knownFrom: Day;
  knownUntil: Day;
}

/**
 * Replays one unit-day's rows in order of arrival, and returns those that were ever current. The rules are those of
 * `currentReports` in reports.ts, which gives the same last state.
 */
export function replayVersions<Row extends Version>(day: Day, rows: Row[]): Map<Row, Validity> {
  const validity = new Map<Row, Validity>();
  const current = new Map<number, Row>();
  const latestStamp = new Map<number, number>();
  const seen = new Set<number>();
  // From this day on it was told in its present form: whole, or in segments.
  let reshaped = day;

  for (const row of rows.toSorted((a, b) => a.arrival - b.arrival || a.reportedAt - b.reportedAt)) {
    const isRedelivered = !row.fromFile && seen.has(row.content);
    const isOutdated = row.reportedAt > 0 && row.reportedAt < (latestStamp.get(row.segment) ?? 0);
    seen.add(row.content);
    if (isRedelivered || isOutdated) continue;
    if (row.reportedAt) latestStamp.set(row.segment, row.reportedAt);

    const rivals = row.segment ? [current.get(row.segment), current.get(0)] : [...current.values()];
    const replaced = rivals.filter(
      (old): old is Row => !!old && (old.segment === row.segment || old.arrival < row.arrival),
    );
    const spans = replaced.map((old) => validity.get(old) as Validity);
    const knownFrom = spans.reduce((latest, span) => Math.max(latest, row.known, span.knownFrom), reshaped);
    for (const span of spans) span.knownUntil = knownFrom;
    for (const old of replaced) {
      current.delete(old.segment);
      if (old.segment !== row.segment) reshaped = knownFrom;
    }
    current.set(row.segment, row);
    validity.set(row, { knownFrom, knownUntil: NEVER });
  }
  for (const [row, { knownFrom, knownUntil }] of validity) if (knownFrom === knownUntil) validity.delete(row);
  return validity;
}
