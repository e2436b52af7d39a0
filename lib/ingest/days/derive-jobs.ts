/** Derives `days` and `holds` from a source's reports, imports and closings. Of two concurrent runs, the later one wins. */
import { intersection } from 'es-toolkit';
import type { Day } from '../../base/day.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { nextTimestamp } from '../deliveries.ts';
import { judgeDays } from '../holds/judge-jobs.ts';
import { listHoldSummaries, saveHolds } from '../holds/store.ts';
import { listImports } from '../imports/store.ts';
import { sumDays } from '../reports/store.ts';
import { resolveClaims } from './claims.ts';
import { type Claims, findLastDueDay } from './classify.ts';
import {
  applyStates,
  applyTotals,
  findFirstDayToJudge,
  selectChangedDays,
  selectReportedDays,
  selectRowsToSave,
} from './derive.ts';
import { listClosings, listDayChanges, listDays, markDaysChanged, saveDays } from './store.ts';
import { selectUrgentDays } from './totals.ts';

const NOTHING_JUDGED = { levels: new Map<Day, number>(), changedHolds: [] };

async function loadClaims(store: Store, source: string): Promise<Claims> {
  const [imports, closings] = await Promise.all([listImports(store), listClosings(store, source)]);
  const files = imports
    .filter(({ kind, state }) => kind === 'reports' && (state === 'published' || state === 'done'))
    .flatMap(({ id, sources, today }) => sources.map((part) => ({ ...part, today, at: id })))
    .filter((part) => part.source === source);
  return resolveClaims(files, closings);
}

async function listHeldDays(store: Store, source: string): Promise<Day[]> {
  return (await listHoldSummaries(store)).filter((held) => held.source === source).map(({ day }) => day);
}

/**
 * Brings a source's days up to date, and returns the day that streamed reports have newly made due, if there is one.
 * A busy stream can afford a quick run every second. The sums that it postpones are made by the next full run.
 */
export async function deriveDays(store: Store, source: string, { quick = false } = {}): Promise<Day | undefined> {
  const version = nextTimestamp();
  // A claim is written after its reports are marked as changed, so reading it first guarantees that we see them.
  const claims = await loadClaims(store, source);
  const [rows, dayChanges] = await Promise.all([listDays(store, source), listDayChanges(store, source)]);
  const stored = new Map(rows.map((row) => [row.day, row]));

  const changed = selectChangedDays(source, stored, dayChanges);
  const toSum = quick ? selectUrgentDays(changed, claims) : changed;
  const daysToSum = toSum.map(({ day }) => day);
  const summed = applyTotals(stored, toSum, await sumDays(store, source, daysToSum));

  const streamedDays = dayChanges.filter(({ streamed }) => streamed).map(({ day }) => day);
  const due = findLastDueDay(selectReportedDays(summed), streamedDays);
  const isNewlyDue = due > claims.dueThrough;
  // A day stays marked as changed until its closing is written, so that the next run finds it if this one is killed.
  if (isNewlyDue) await markDaysChanged(store, [{ source, days: [due] }]);

  const days = applyStates(source, summed, claims);
  // A release changes no report, so a full run also judges the days with holds that were only marked as changed.
  const marked = quick ? [] : intersection(daysToSum, await listHeldDays(store, source));
  const first = findFirstDayToJudge(stored, days, marked);
  const judgement = first === undefined ? NOTHING_JUDGED : await judgeDays(store, source, days, first);

  // The holds go first, so that no day is ever seen closed without them.
  await saveHolds(store, judgement.changedHolds, version);
  await saveDays(store, selectRowsToSave(stored, days, judgement, version), version);
  return isNewlyDue ? due : undefined;
}
