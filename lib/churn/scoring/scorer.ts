/** A scorer is a model or, while there is too little to learn from, a rule that gives no probability. */
import type { Score } from '../../../schemas/generated.ts';
import { formatDay } from '../../base/day.ts';
import { pluralize } from '../../base/format.ts';
import { sum, zeros } from '../../base/numbers.ts';
import type { ChurnModel } from '../model/model.ts';
import type { ChurnSettings } from '../model/settings.ts';
import { addSpend } from '../windows/timeline.ts';
import { lastKnownDay, type Window } from '../windows/windows.ts';
import { NO_INTENT, scoreWindows } from './score-windows.ts';

export const RULE_ID = 'rule';

export interface Scorer {
  /** The model's id, or RULE_ID if there is no model. */
  id: string;
  settings: ChurnSettings;
  model?: ChurnModel;
}

const RECENT_DAYS = 3;

/** Computes the daily spend over the window and over its last days, leaving out the days on which the market rests. */
function computeDailySpend({ units, timeline, cost }: Window, days: number): { usual: number; recent: number } {
  const workingDays = timeline.restDays.slice(0, days).flatMap((isRestDay, daysAgo) => (isRestDay ? [] : [daysAgo]));
  const recentDays = workingDays.slice(0, Math.min(RECENT_DAYS, Math.ceil(workingDays.length / 2)));
  const costs = zeros((recentDays.at(-1) ?? 0) + 1);
  for (const unit of units) addSpend(unit, timeline, costs);
  return { usual: cost / (workingDays.length || 1), recent: Math.max(0, sum(costs)) / (recentDays.length || 1) };
}

/** The rule's spend at risk is what would be lost over the horizon if the recent daily spend continued. */
function scoreByRule(window: Window, settings: ChurnSettings): Score {
  const { usual, recent } = computeDailySpend(window, settings.window);
  const drop = Math.max(0, 1 - recent / usual);
  const days = Math.min(settings.window, window.timeline.days.length);
  const trend = `daily spend ${recent < usual ? 'down' : 'up'} ${Math.abs(100 * (recent / usual - 1)).toFixed(0)}%`;
  const reason = window.stillSpending
    ? `${trend} on its ${days}-day average (${recent.toFixed(2)} against ${usual.toFixed(2)})`
    : `no spend for ${pluralize(window.idleDays, 'day')}`;
  return {
    as_of: formatDay(lastKnownDay(window)),
    source: window.source,
    unit_id: window.unitId,
    advertiser_id: window.advertiserId,
    churn_risk: null,
    probability: null,
    satisfaction: null,
    still_spending: window.stillSpending,
    at_risk: false,
    spend_at_risk: window.hasPlannedEnd ? 0 : Math.round((1e6 * drop * window.cost * settings.horizon) / days) / 1e6,
    window_cost: window.cost,
    intent: NO_INTENT,
    reasons: [window.hasPlannedEnd ? 'it has a planned end' : reason],
    level: settings.level,
    task: settings.task,
    model: RULE_ID,
    hindsight: false,
  };
}

export const scoreWith = ({ id, settings, model }: Scorer, windows: Window[]): Score[] =>
  model ? scoreWindows(model, id, windows) : windows.map((window) => scoreByRule(window, settings));
