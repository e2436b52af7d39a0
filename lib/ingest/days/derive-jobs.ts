/** Derives `days` and `holds` from a source's reports, imports and closings. Of two concurrent runs, the later one wins. */
import { isDeepStrictEqual } from 'node:util';
import type { Day } from '../../base/day.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { nextTimestamp } from '../deliveries.ts';
import { judgeDays } from '../holds/judge-jobs.ts';
import { saveHolds } from '../holds/store.ts';
import { listImports } from '../imports/store.ts';
import { sumDays } from '../reports/store.ts';
import { resolveClaims } from './claims.ts';
import { type Claims, classifyDays, type DayVerdict, findLastDueDay } from './classify.ts';
import { listClosings, listDayChanges, listDays, markDaysChanged, saveDays } from './store.ts';
import { EMPTY_TOTALS, isRevised, type SourceDay, selectUrgentDays, updateTotals } from './totals.ts';

const OPEN: DayVerdict = { state: 'open', expected: 0 };

async function loadClaims(store: Store, source: string): Promise<Claims> {
  const [imports, closings] = await Promise.all([listImports(store), listClosings(store, source)]);
  const files = imports
    .filter(({ kind, state }) => kind === 'reports' && (state === 'published' || state === 'done'))
    .flatMap(({ id, sources, today }) => sources.map((part) => ({ ...part, today, at: id })))
    .filter((part) => part.source === source);
  return resolveClaims(files, closings);
}

/**
 * Brings a source's days up to date, and returns the day that streamed reports have newly made due, if there is one.
 * A busy stream can afford a quick run every second. The sums that it postpones are made by the next full run.
 */
export async function deriveDays(store: Store, source: string, { quick = false } = {}): Promise<Day | undefined> {
  const version = nextTimestamp();
  // A claim is written after its reports are marked as changed, so reading it first guarantees that we see them.
  const claims = await loadClaims(store, source);
  const [stored, dayChanges] = await Promise.all([listDays(store, source), listDayChanges(store, source)]);
  const before = new Map(stored.map((row) => [row.day, row]));
  const after = new Map(before);
  const getRow = (day: Day): SourceDay =>
    after.get(day) ?? { source, day, changes: 0, level: 1, revision: 0, ...OPEN, ...EMPTY_TOTALS };

  const changed = dayChanges
    .filter(({ day, changes }) => getRow(day).changes !== changes)
    .map(({ day, changes }) => ({ ...getRow(day), changes }));
  const toSum = quick ? selectUrgentDays(changed, claims) : changed;
  const daysToSum = toSum.map(({ day }) => day);
  const totals = await sumDays(store, source, daysToSum);
  for (const row of toSum) after.set(row.day, updateTotals(row, totals.get(row.day) ?? EMPTY_TOTALS));

  const counts = new Map([...after].filter(([, { rows }]) => rows > 0));
  const streamedDays = dayChanges.filter(({ streamed }) => streamed).map(({ day }) => day);
  const due = findLastDueDay(counts, streamedDays);
  const isNewlyDue = due > claims.dueThrough;
  // A day stays marked as changed until its closing is written, so that the next run finds it if this one is killed.
  if (isNewlyDue) await markDaysChanged(store, [{ source, days: [due] }]);

  const verdicts = classifyDays(counts, claims);
  const classified = [...new Set([...after.keys(), ...verdicts.keys()])]
    .sort((a, b) => a - b)
    .map((day) => ({ ...getRow(day), ...(verdicts.get(day) ?? OPEN) }));
  // A release changes no report, so a full run also judges the days that were only marked as changed.
  const isMarked = ({ day, state }: SourceDay): boolean => !quick && state === 'closed' && daysToSum.includes(day);
  const first = classified.find((row) => isRevised(before.get(row.day), row) || isMarked(row));
  const judgement = first && (await judgeDays(store, source, classified, first.day));
  const changedHolds = judgement?.changedHolds ?? [];
  const updated = classified
    .map((row) => ({ ...row, level: judgement?.levels.get(row.day) ?? row.level }))
    .map((row) => {
      const hasNewHolds = changedHolds.some(({ day }) => day === row.day);
      return hasNewHolds || isRevised(before.get(row.day), row) ? { ...row, revision: version } : row;
    })
    .filter((row) => !isDeepStrictEqual(row, before.get(row.day)));
  // The holds go first, so that no day is ever seen closed without them.
  await saveHolds(store, changedHolds, version);
  await saveDays(store, updated, version);
  return isNewlyDue ? due : undefined;
}
