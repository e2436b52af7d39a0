/** Decides how far ahead a model can learn to look, given how much history there is. */
import { isEqual } from 'es-toolkit';
import type { Day } from '../../base/day.ts';
import { sum } from '../../base/numbers.ts';
import type { Calendar } from '../../ingest/days/calendar.ts';
import type { FallSettings } from './settings.ts';

/** With fewer closed days than this, the list is by the rule. */
export const MIN_MODEL_DAYS = 40;

/** The horizons that stand in for a longer one. */
const SHORTER_HORIZONS = [56, 28, 14];
/** Beyond a past and a future of one horizon each, a model needs this many days to learn from. */
const MIN_LABELLED_DAYS = 12;

export const countDaysNeeded = (horizon: number): number => Math.max(MIN_MODEL_DAYS, 2 * horizon + MIN_LABELLED_DAYS);

/** The closed days of the source that has the most, up to a day. */
export const countClosedDays = (histories: Array<{ calendar: Calendar }>, through: Day): number =>
  Math.max(
    0,
    ...histories.map(({ calendar }) => sum(calendar.closed.slice(0, Math.max(0, through + 1 - calendar.first)))),
  );

/** Lists the settings that this many closed days can train, with the longest horizon first. */
export function listTrainableSettings(requested: FallSettings, closedDays: number): FallSettings[] {
  return [requested.horizon, ...SHORTER_HORIZONS.filter((horizon) => horizon < requested.horizon)]
    .filter((horizon) => closedDays >= countDaysNeeded(horizon))
    .map((horizon) => ({ ...requested, horizon, baselineDays: Math.min(requested.baselineDays, 2 * horizon) }));
}

/** Whether a model answers the question that is asked now, even if over a shorter horizon. */
export const isTrainedFor = (trained: FallSettings, requested: FallSettings): boolean =>
  listTrainableSettings(requested, Infinity).some((settings) => isEqual(settings, trained));
