/** Answers a question about one unit or advertiser, which is the question's subject. */
import type { Score } from '../../../schemas/generated.ts';
import type { Day } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { loadLastClosedDays } from '../../ingest/days/store.ts';
import { loadUnits } from '../../ingest/units/store.ts';
import type { Context } from '../../platform/process/context.ts';
import type { ChurnTarget } from '../training/card.ts';
import type { MarketHistory } from '../windows/history.ts';
import { loadLiveHistory } from './live-jobs.ts';
import { scoreLive } from './live-scoring.ts';
import type { ScoringSeries } from './plan-scoring.ts';
import { loadActiveScorer } from './scorer-store.ts';
import { findAdvertiserUnits, loadLatestScore } from './store.ts';

export interface Subject extends ChurnTarget {
  id: string;
  /** Needed only when two sources have the same id. */
  source?: string;
}

/** Loads the subject's history up to now, with the scorer for its target. */
export async function loadSubject(
  context: Context,
  subject: Subject,
): Promise<ScoringSeries & { market: MarketHistory }> {
  const { store } = context;
  const { id, level, task } = subject;
  const [units, lastClosedDays, scorer] = await Promise.all([
    level === 'unit' ? loadUnits(store, subject.source, [id]) : findAdvertiserUnits(store, id),
    loadLastClosedDays(store),
    loadActiveScorer(context, { level, task }),
  ]);
  const matches = units.filter(({ source }) => lastClosedDays.has(source) && source === (subject.source ?? source));
  if (matches.length === 0) throw new UserError('not-found', `No closed day has a report of ${level} "${id}".`);
  if (matches.length > 1) {
    const sources = matches.map(({ source }) => source).join(', ');
    throw new UserError('ambiguous', `Several sources have ${level} "${id}". Name the source: ${sources}.`);
  }
  const [{ source, unit_id }] = matches;
  const series = { source, lastClosed: lastClosedDays.get(source) as Day, scorer };
  return { ...series, market: await loadLiveHistory(context, series, [unit_id]) };
}

/** Scores the subject now, with every action and restatement so far. One that has stopped keeps its last stored score. */
export async function computeCurrentScore(context: Context, subject: Subject): Promise<Score> {
  const { market, ...series } = await loadSubject(context, subject);
  const [liveScore] = scoreLive(market, series, (id) => id === subject.id);
  const score = liveScore ?? (await loadLatestScore(context.store, subject, series.source, subject.id));
  if (score) return score;
  const { epsilon, window } = series.scorer.settings;
  const cause = `it spent at most ${epsilon} in the last ${window} days`;
  throw new UserError('not-found', `"${subject.id}" has no score: ${cause}.`);
}
