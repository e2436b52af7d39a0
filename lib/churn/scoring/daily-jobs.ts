/** Scores each day as it closes, in order, and raises its alerts. */

import { type Day, formatDay } from '../../base/day.ts';
import { indices } from '../../base/numbers.ts';
import { closedDays, listDays } from '../../ingest/days/store.ts';
import { listImports } from '../../ingest/imports/store.ts';
import type { Ports } from '../../platform/process/context.ts';
import type { Service } from '../../platform/process/service.ts';
import { scorerInUse } from '../../registry/jobs.ts';
import { keyOf } from '../../registry/store.ts';
import { alertOnChurn, endOf, type Occasion } from '../episodes/jobs.ts';
import { actedAfter, scoresAtRisk } from '../episodes/store.ts';
import { HISTORY_DAYS } from '../windows/history.ts';
import { champions, firstUnscored, hasBegun, moveBookmark, readBookmark, type Series } from './checkpoint-store.ts';
import type { ScoreDayOptions } from './jobs.ts';
import { rescoreUnits } from './live-jobs.ts';
import type { Scoring } from './store.ts';

/** Scores one day into the store: in this process, or spread over a cluster. */
export type ScoreDay = (ports: Ports, options: ScoreDayOptions) => Promise<Scoring>;

/** Every source under every champion. Until units have a churn model, the rule ranks them. */
async function allSeries(ports: Ports): Promise<Series[]> {
  const [sources, scorers] = await Promise.all([closedDays(ports.store), champions(ports.store)]);
  const main = { level: 'unit', task: 'churn' } as const;
  if (!scorers.some(({ settings }) => keyOf(settings) === keyOf(main))) scorers.push(await scorerInUse(ports, main));
  return sources.flatMap(({ source, last }) => scorers.map((scorer) => ({ source, lastClosed: last, scorer })));
}

async function alertOnDay(service: Service, scoring: Scoring, fates: Occasion['fates']): Promise<void> {
  const { source, level, day } = scoring;
  for await (const scores of scoresAtRisk(service.store, scoring)) {
    const warnings = scores.map((score) => ({ score, time: endOf(service, day), earliestEnd: day + 1 }));
    await alertOnChurn(service, { source, level, closed: day, fates }, warnings);
  }
}

async function bringUpToDate(service: Service, series: Series, imports: string, scoreDay: ScoreDay): Promise<void> {
  const { store } = service;
  const { source, lastClosed, scorer } = series;
  const bookmark = await readBookmark(store, series);
  if (bookmark) service.metrics.scoredAt.set(source, bookmark.at);
  const isCurrent = bookmark?.day === lastClosed && bookmark.model === scorer.id && bookmark.imports === imports;
  if (isCurrent && bookmark.holes.length === 0) return;

  const score = (day: Day): Promise<Scoring> => scoreDay(service, { source, day, scorer });
  const first = firstUnscored(series, bookmark);
  const closed = new Set((await listDays(store, source)).flatMap(({ day, state }) => (state === 'closed' ? day : [])));
  const ahead = indices(lastClosed + 1 - first, first);
  const passed = (bookmark?.holes ?? []).filter((day) => day > lastClosed - HISTORY_DAYS);
  const [filled, due] = [passed, ahead].map((days) => days.filter((day) => closed.has(day)));
  const holesBy = (last: Day): Day[] => [...passed, ...ahead].filter((day) => day < last && !closed.has(day));
  if (isCurrent && filled.length === 0) return;

  // A backfilled day gets its scores, but raises nothing: the days after it have already been judged.
  for (const day of filled) await score(day);
  for (const [index, day] of due.entries()) {
    // The first day has every unit that is at risk at all, and a warning past its horizon is no longer news.
    const isHistory = (index === 0 && !hasBegun(bookmark)) || day + scorer.settings.horizon < lastClosed;
    const fate = isHistory ? 'list' : 'send';
    await alertOnDay(service, await score(day), { turned: fate, always: fate });
    if (day < lastClosed) await moveBookmark(store, series, day, imports, holesBy(day));
    service.log.info({ source, day: formatDay(day), model: scorer.id }, 'day scored');
  }

  // With no new day, a new champion or a backfill only brings the stored scores up to date. A new file may hold news as well.
  const hasNewFiles = bookmark?.imports !== imports;
  if (due.length === 0) {
    const scoring = await score(lastClosed);
    if (hasNewFiles) await alertOnDay(service, scoring, { turned: 'send', always: 'list' });
  }
  // Actions of the open days have not met the live path if they came in a file, or before these days closed.
  if (scorer.model && scorer.settings.task === 'churn' && (due.length > 0 || hasNewFiles)) {
    const acted = await actedAfter(store, source, lastClosed);
    await rescoreUnits(service, series, new Map(acted.map(({ unit_id, time }) => [unit_id, time])));
  }
  await moveBookmark(store, series, lastClosed, imports, holesBy(lastClosed));
}

export async function scoreDueDays(service: Service, scoreDay: ScoreDay): Promise<void> {
  const done = (await listImports(service.store)).filter(({ state }) => state === 'done');
  const imports = `${done.length}/${done[0]?.id}`;
  for (const series of await allSeries(service)) await bringUpToDate(service, series, imports, scoreDay);
}

/** Whether a model has closed days still to score. A challenger trained on them would score them in hindsight. */
export async function isBehind(ports: Ports): Promise<boolean> {
  for (const series of await allSeries(ports)) {
    if (series.scorer.model && firstUnscored(series, await readBookmark(ports.store, series)) <= series.lastClosed) {
      return true;
    }
  }
  return false;
}
