/** Builds the histories that the churn model reads from plain records, by the rules for a file that is imported alone. */
import { mean, sumBy } from 'es-toolkit';
import type { Action, Report } from '../../schemas/generated.ts';
import { groupBy } from '../base/collections.ts';
import { type Day, NEVER, parseDay } from '../base/day.ts';
import { getTimeZone, type TimeZone } from '../base/time-zone.ts';
import { MEASURES } from '../churn/features/indicators.ts';
import {
  type MarketHistory,
  type PastAction,
  REPORT,
  REPORT_WIDTH,
  thinActions,
  toPastAction,
  type UnitHistory,
} from '../churn/windows/history.ts';
import { buildCalendar, type Calendar, lastClosedDay } from '../ingest/days/calendar.ts';
import { classifyDays, type DayCounts } from '../ingest/days/classify.ts';
import { replayVersions, type Validity, WHOLE_DAY } from '../ingest/reports/versions.ts';
import { toMicros } from '../records/values.ts';
import { holdSuspectData } from './holds.ts';

/** The rows that add up to one version of a unit's day, or of a segment of it. */
type DayVersion = Validity & { day: Day; rows: Report[] };

interface UnitRecords {
  id: string;
  versions: DayVersion[];
  actions: Action[];
}

/** Lists one unit's versions in order of day. A restatement is known from the day of its `reported_at`. */
function listVersions(reports: Report[], zone: TimeZone): DayVersion[] {
  const days = [...groupBy(reports, ({ date }) => parseDay(date))].sort(([a], [b]) => a - b);
  return days.flatMap(([day, dayReports]) => {
    const segments = dayReports.map(({ segment }) => segment);
    const groups = groupBy(dayReports, ({ segment, reported_at }) => `${reported_at}${segment ?? ''}`);
    // Where the store has hashes of the segment and the content, indices do as well.
    const versions = Array.from(groups.values(), (rows, content) => {
      const reportedAt = Date.parse(rows[0].reported_at ?? '') || 0;
      const segment = rows[0].segment ? 1 + segments.indexOf(rows[0].segment) : WHOLE_DAY;
      return { rows, segment, content, arrival: 0, reportedAt, fromFile: true, known: zone.dayAt(reportedAt) };
    });
    return Array.from(replayVersions(day, versions), ([{ rows }, validity]) => ({ day, rows, ...validity }));
  });
}

function deriveCalendar(units: UnitRecords[], zone: TimeZone): Calendar {
  const current = units.flatMap(({ versions }) => versions).filter(({ knownUntil }) => knownUntil === NEVER);
  const versionsByDay = groupBy(current, ({ day }) => day);
  function countSpenders(day: Day, getId: (report: Report) => string): number {
    const spending = (versionsByDay.get(day) ?? []).filter(({ rows }) => sumBy(rows, ({ cost }) => cost) > 0);
    return new Set(spending.map(({ rows }) => getId(rows[0]))).size;
  }
  const counts: DayCounts = new Map();
  for (const [day, versions] of versionsByDay) {
    const advertisers = countSpenders(day, (report) => report.advertiser_id ?? report.unit_id);
    counts.set(day, { rows: versions.length, advertisers });
  }
  const file = { days: [...versionsByDay.keys()].sort((a, b) => a - b), today: zone.today() };
  const verdicts = classifyDays(counts, { files: [file], confirmed: new Set(), dueThrough: -1 });
  const closedDays = [...verdicts].flatMap(([day, { state }]) => (state === 'closed' ? day : []));
  return buildCalendar(closedDays.map((day) => ({ day, spenders: countSpenders(day, (report) => report.unit_id) })));
}

/** A version stamped after the last closed day is known on that day, so that the newest score has the corrections. */
function buildReportTable(versions: DayVersion[], lastClosed: Day): Float64Array {
  const table = new Float64Array(versions.length * REPORT_WIDTH);
  versions.forEach(({ day, rows, knownFrom, knownUntil }, index) => {
    const offset = index * REPORT_WIDTH;
    const cap = (known: Day): Day => (known === NEVER ? NEVER : Math.max(day, Math.min(known, lastClosed)));
    table[offset + REPORT.day] = day;
    table[offset + REPORT.knownFrom] = cap(knownFrom);
    table[offset + REPORT.knownUntil] = cap(knownUntil);
    table[offset + REPORT.endDay] = Math.max(...rows.map(({ end_date }) => (end_date ? parseDay(end_date) : NEVER)));
    for (const measure of [...MEASURES, 'gmv'] as const) {
      const total = sumBy(rows, (row) => toMicros(row[measure] ?? 0)) / 1e6;
      // The store reads all but these two as 32-bit floats, and the scores must equal the store's to the last bit.
      table[offset + REPORT[measure]] = measure === 'cost' || measure === 'gmv' ? total : Math.fround(total);
    }
  });
  return table;
}

/** The rows of one version repeat a signal, so they are averaged. */
function buildSignals(versions: DayVersion[], names: string[]): UnitHistory['signals'] {
  if (names.length === 0) return undefined;
  const average = (rows: Report[], name: string): number => mean(rows.flatMap(({ signals }) => signals?.[name] ?? []));
  return Object.fromEntries(
    names.map((name) => [name, Float32Array.from(versions, ({ rows }) => average(rows, name))]),
  );
}

/** Sorts actions by time, and drops the repeats. */
function listPastActions(actions: Action[], zone: TimeZone): PastAction[] {
  const repeats = groupBy(actions, (action) => action.event_id ?? JSON.stringify({ ...action, advertiser_id: null }));
  return Array.from(repeats.values(), ([first]) => first)
    .sort((a, b) => Date.parse(a.time) - Date.parse(b.time))
    .map((action) => toPastAction(action, zone.dayAt(Date.parse(action.time))));
}

/** A unit's category is the earliest that its reports give. */
const findEarliest = ({ versions }: UnitRecords, field: 'category'): string | null | undefined =>
  versions.flatMap(({ rows }) => rows).find((row) => row[field])?.[field];

/** A unit belongs to the advertiser that its latest report names. */
const findAdvertiser = (unit: UnitRecords): string =>
  unit.versions.flatMap(({ rows }) => rows).findLast((row) => row.advertiser_id)?.advertiser_id ??
  unit.actions.find((action) => action.advertiser_id)?.advertiser_id ??
  unit.id;

/** Takes the validated records of one source. */
export function buildMarket(
  source: string,
  reports: Report[],
  actions: Action[],
  zone = getTimeZone('UTC'),
): MarketHistory {
  const reportsByUnit = groupBy(reports, ({ unit_id }) => unit_id);
  const actionsByUnit = groupBy(actions, ({ unit_id }) => unit_id);
  const units = Array.from(reportsByUnit, ([id, unitReports]) => ({
    id,
    versions: listVersions(unitReports, zone),
    actions: actionsByUnit.get(id) ?? [],
  }));
  const calendar = deriveCalendar(units, zone);
  const signalNames = [...new Set(reports.flatMap(({ signals }) => Object.keys(signals ?? {})))];
  const buildHistory = (unit: UnitRecords): UnitHistory => ({
    id: unit.id,
    category: findEarliest(unit, 'category') ?? '',
    reports: buildReportTable(unit.versions, lastClosedDay(calendar)),
    signals: buildSignals(unit.versions, signalNames),
    actions: thinActions(listPastActions(unit.actions, zone)),
  });
  const advertisers = Array.from(groupBy(units, findAdvertiser), ([id, own]) => ({ id, units: own.map(buildHistory) }));
  holdSuspectData(advertisers, calendar);
  return { source, calendar, advertisers };
}
