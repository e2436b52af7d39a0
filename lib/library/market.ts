/** Records as the churn model reads them, without a store. The rules are those of a file that is imported alone. */
import type { Action, Report } from '../../schemas/generated.ts';
import { type Day, parseDay } from '../base/day.ts';
import { groupBy, sumOf } from '../base/numbers.ts';
import { type Zone, zoneNamed } from '../base/time-zone.ts';
import { MEASURES } from '../churn/features/indicators.ts';
import {
  type Calendar,
  lastClosedIn,
  type Market,
  NEVER,
  type PastAction,
  REPORT,
  REPORT_WIDTH,
  type UnitHistory,
} from '../churn/windows/history.ts';
import { judgeDays } from '../ingest/days/closing.ts';
import { replayVersions, type Validity } from '../ingest/reports/versions.ts';
import { toMicros } from '../records/values.ts';

/** The rows that add up to one version of a unit's day, or of a segment of it. */
type DayVersion = Validity & { day: Day; rows: Report[] };

/** In order of day. A restatement is known from the day of its stamp. */
function versionsOf(reports: Report[], zone: Zone): DayVersion[] {
  const days = [...groupBy(reports, ({ date }) => parseDay(date))].sort(([a], [b]) => a - b);
  return days.flatMap(([day, ofDay]) => {
    const segments = ofDay.map(({ segment }) => segment);
    const groups = groupBy(ofDay, ({ segment, reported_at }) => `${reported_at}${segment ?? ''}`);
    const versions = Array.from(groups.values(), (rows, content) => {
      const reportedAt = Date.parse(rows[0].reported_at ?? '') || 0;
      const segment = rows[0].segment ? 1 + segments.indexOf(rows[0].segment) : 0;
      return { rows, segment, content, arrival: 0, reportedAt, fromFile: true, known: zone.dayOf(reportedAt) };
    });
    return Array.from(replayVersions(day, versions), ([{ rows }, validity]) => ({ day, rows, ...validity }));
  });
}

function calendarOf(versions: DayVersion[], zone: Zone): Calendar {
  const current = groupBy(
    versions.filter(({ knownUntil }) => knownUntil === NEVER),
    ({ day }) => day,
  );
  const spending = (day: Day, idOf: (report: Report) => string): number =>
    new Set(current.get(day)?.flatMap(({ rows }) => (sumOf(rows, ({ cost }) => cost) > 0 ? idOf(rows[0]) : []))).size;
  const days = [...current.keys()].sort((a, b) => a - b);
  const totalsOn = (day: Day): { rows: number; advertisers: number } => ({
    rows: current.get(day)?.length ?? 0,
    advertisers: spending(day, (report) => report.advertiser_id ?? report.unit_id),
  });
  const totals = new Map(days.map((day) => [day, totalsOn(day)]));
  const verdicts = judgeDays({ totals, files: [{ days, today: zone.today() }], confirmed: new Set(), dueThrough: -1 });
  const closed = [...verdicts].flatMap(([day, { state }]) => (state === 'closed' ? day : []));
  const [first = 0] = closed;
  const length = (closed.at(-1) ?? -1) - first + 1;
  const calendar = { first, closed: new Uint8Array(length), spenders: new Uint32Array(length) };
  for (const day of closed) {
    calendar.closed[day - first] = 1;
    calendar.spenders[day - first] = spending(day, (report) => report.unit_id);
  }
  return calendar;
}

/** What was stamped after the last closed day is known on it, so that the newest score has the corrections. */
function reportTable(versions: DayVersion[], lastClosed: Day): Float64Array {
  const table = new Float64Array(versions.length * REPORT_WIDTH);
  versions.forEach(({ day, rows, knownFrom, knownUntil }, index) => {
    const at = index * REPORT_WIDTH;
    const capped = (known: Day): Day => (known === NEVER ? NEVER : Math.max(day, Math.min(known, lastClosed)));
    table[at + REPORT.day] = day;
    table[at + REPORT.knownFrom] = capped(knownFrom);
    table[at + REPORT.knownUntil] = capped(knownUntil);
    table[at + REPORT.endDay] = Math.max(...rows.map(({ end_date }) => (end_date ? parseDay(end_date) : NEVER)));
    for (const measure of [...MEASURES, 'gmv'] as const) {
      const total = sumOf(rows, (row) => toMicros(row[measure] ?? 0)) / 1e6;
      // As the store reads them.
      table[at + REPORT[measure]] = measure === 'cost' || measure === 'gmv' ? total : Math.fround(total);
    }
  });
  return table;
}

/** In order of time, and each once. */
function pastActions(actions: Action[], zone: Zone): PastAction[] {
  const repeats = groupBy(actions, (action) => action.event_id ?? JSON.stringify({ ...action, advertiser_id: null }));
  return Array.from(repeats.values(), ([first]) => first)
    .sort((a, b) => Date.parse(a.time) - Date.parse(b.time))
    .map((action) => ({
      day: zone.dayOf(Date.parse(action.time)),
      target: action.target,
      targetId: action.target_id ?? '',
      verb: action.action,
      oldValue: action.old_value ?? NaN,
      newValue: action.new_value ?? NaN,
    }));
}

/** Takes the clean records of one source. A unit's advertiser and category are the earliest that it was given. */
export function marketOf(source: string, reports: Report[], actions: Action[], zone = zoneNamed('UTC')): Market {
  const actionsOf = groupBy(actions, ({ unit_id }) => unit_id);
  const units = Array.from(
    groupBy(reports, ({ unit_id }) => unit_id),
    ([id, own]) => ({ id, versions: versionsOf(own, zone), actions: actionsOf.get(id) ?? [] }),
  );
  const calendar = calendarOf(
    units.flatMap(({ versions }) => versions),
    zone,
  );
  const earliest = (versions: DayVersion[], field: 'advertiser_id' | 'category'): string | null | undefined =>
    versions.flatMap(({ rows }) => rows).find((row) => row[field])?.[field];
  const advertisers = groupBy(
    units,
    ({ id, versions, actions }) =>
      earliest(versions, 'advertiser_id') ?? actions.find((action) => action.advertiser_id)?.advertiser_id ?? id,
  );
  const historyOf = ({ id, versions, actions }: (typeof units)[number]): UnitHistory => ({
    id,
    category: earliest(versions, 'category') ?? '',
    reports: reportTable(versions, lastClosedIn(calendar)),
    actions: pastActions(actions, zone),
  });
  return { source, calendar, advertisers: Array.from(advertisers, ([id, own]) => ({ id, units: own.map(historyOf) })) };
}
