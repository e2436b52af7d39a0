/** Who scores: a model or, while there is too little to learn from, a rule that claims no probability. */
import type { Score } from '../../../schemas/generated.ts';
import { formatDay } from '../../base/day.ts';
import { plural } from '../../base/format.ts';
import { sum, zeros } from '../../base/numbers.ts';
import type { ChurnModel } from '../model/model.ts';
import type { ChurnSettings } from '../model/settings.ts';
import { addSpend } from '../windows/timeline.ts';
import { lastDayOf, type Window } from '../windows/windows.ts';
import { NO_INTENT, scoreWindows } from './score-windows.ts';

export const RULE = 'rule';

export interface Scorer {
  /** The model's id, or RULE. */
  id: string;
  settings: ChurnSettings;
  model?: ChurnModel;
}

const RECENT_DAYS = 3;

/** Daily spend over the window and over its last days, passing over the days on which the market rests. */
function paces({ units, timeline, cost }: Window, days: number): { usual: number; recent: number } {
  const working = timeline.rested.slice(0, days).flatMap((rested, ago) => (rested ? [] : [ago]));
  const last = working.slice(0, Math.min(RECENT_DAYS, Math.ceil(working.length / 2)));
  const costs = zeros((last.at(-1) ?? 0) + 1);
  for (const unit of units) addSpend(unit, timeline, costs);
  return { usual: cost / (working.length || 1), recent: Math.max(0, sum(costs)) / (last.length || 1) };
}

/** The rule: the spend that would be lost over the horizon if the last days' pace held. */
function scoreByRule(window: Window, settings: ChurnSettings): Score {
  const { usual, recent } = paces(window, settings.window);
  const fall = Math.max(0, 1 - recent / usual);
  const days = Math.min(settings.window, window.timeline.days.length);
  const trend = `daily spend ${recent < usual ? 'down' : 'up'} ${Math.abs(100 * (recent / usual - 1)).toFixed(0)}%`;
  const reason = window.stillSpending
    ? `${trend} on its ${days}-day average (${recent.toFixed(2)} against ${usual.toFixed(2)})`
    : `no spend for ${plural(window.idleDays, 'day')}`;
  return {
    as_of: formatDay(lastDayOf(window)),
    source: window.source,
    unit_id: window.unitId,
    advertiser_id: window.advertiserId,
    churn_risk: null,
    probability: null,
    satisfaction: null,
    still_spending: window.stillSpending,
    at_risk: false,
    spend_at_risk: window.ending ? 0 : Math.round((1e6 * fall * window.cost * settings.horizon) / days) / 1e6,
    window_cost: window.cost,
    intent: NO_INTENT,
    reasons: [window.ending ? 'it has a planned end' : reason],
    level: settings.level,
    task: settings.task,
    model: RULE,
    hindsight: false,
  };
}

export const scoreWith = ({ id, settings, model }: Scorer, windows: Window[]): Score[] =>
  model ? scoreWindows(model, id, windows) : windows.map((window) => scoreByRule(window, settings));
