/** Decides which actions call for a new score, and which of the units that acted are now at risk. */
import type { Action, Score } from '../../../schemas/generated.ts';
import { type Day, NEVER, parseDay } from '../../base/day.ts';
import type { TimeZone } from '../../base/time-zone.ts';
import { DEFAULT_SOURCE } from '../../ingest/deliveries.ts';
import type { Warning } from '../episodes/plan-alerts.ts';
import type { MarketHistory } from '../windows/history.ts';
import { buildWindows } from '../windows/windows.ts';
import type { ScoringSeries } from './plan-scoring.ts';
import { scoreWith } from './scorer.ts';

/** How far back live scoring looks at closed days that the daily job has not reached. */
export const MAX_CATCH_UP_DAYS = 10;

/** The time of the latest action of each unit or advertiser, by its id. */
export type ActionTimes = Map<string, string>;

/** The times are ISO 8601 in UTC, so they compare as text. */
function keepLatest(times: ActionTimes, id: string, time: string): void {
  if (time > (times.get(id) ?? '')) times.set(id, time);
}

/** Finds the source's units that have just acted. Actions from before the last closed day are history, and are ignored. */
export function findRecentActions(actions: Action[], source: string, lastClosed: Day, zone: TimeZone): ActionTimes {
  const times: ActionTimes = new Map();
  for (const action of actions) {
    const isRecent = (action.source ?? DEFAULT_SOURCE) === source && zone.dayAt(Date.parse(action.time)) >= lastClosed;
    if (isRecent) keepLatest(times, action.unit_id, action.time);
  }
  return times;
}

/** Scores the last closed day together with every action since. No model can have seen a later day of it. */
export const scoreLive = (
  market: MarketHistory,
  { scorer, lastClosed }: ScoringSeries,
  isWanted: (id: string) => boolean,
): Score[] =>
  scoreWith(scorer, buildWindows(market, lastClosed, scorer.settings, NEVER, isWanted)).map((score) => ({
    ...score,
    hindsight: false,
  }));

/** Among the closed days that the daily job has yet to score, finds each id's last one below the threshold. */
function findLastDaysBelowThreshold(
  market: MarketHistory,
  { scorer, lastClosed }: ScoringSeries,
  firstUnscored: Day,
  ids: Set<string>,
): Map<string, Day> {
  const days = new Map<string, Day>();
  const isWanted = (id: string): boolean => ids.has(id) && !days.has(id);
  for (let day = lastClosed; day >= Math.max(firstUnscored, lastClosed - MAX_CATCH_UP_DAYS); day--) {
    for (const score of scoreWith(scorer, buildWindows(market, day, scorer.settings, day, isWanted))) {
      if (!score.at_risk) days.set(score.unit_id, day);
    }
  }
  return days;
}

/** Rescores the units that acted, or their advertisers if that is the scorer's level, and returns those at risk. */
export function findLiveWarnings(
  market: MarketHistory,
  series: ScoringSeries,
  unitTimes: ActionTimes,
  firstUnscored: Day,
): Warning[] {
  const times: ActionTimes = new Map();
  for (const advertiser of market.advertisers) {
    for (const unit of advertiser.units) {
      const time = unitTimes.get(unit.id);
      if (time) keepLatest(times, series.scorer.settings.level === 'unit' ? unit.id : advertiser.id, time);
    }
  }
  const scores = scoreLive(market, series, (id) => times.has(id)).filter((score) => score.at_risk);
  const ids = new Set(scores.map(({ unit_id }) => unit_id));
  const belowThreshold = findLastDaysBelowThreshold(market, series, firstUnscored, ids);
  return scores.map((score) => ({
    score,
    time: times.get(score.unit_id) as string,
    earliestEnd: Math.max(parseDay(score.as_of), series.lastClosed + 1),
    lastBelowThreshold: belowThreshold.get(score.unit_id),
  }));
}
