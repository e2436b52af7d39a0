/**
 * Decides which scores raise a churn alert. An episode is a stretch of days on which a unit is at risk, and each
 * episode raises one alert.
 */
import type { Score } from '../../../schemas/generated.ts';
import { type AlertMode, buildAlertId, type RaisedAlert } from '../../alerts/alert.ts';
import { type Day, formatDay } from '../../base/day.ts';
import { formatPercent } from '../../base/format.ts';
import type { Unit } from '../../ingest/units/store.ts';

/** A score that is at risk, and so may start an episode. */
export interface Warning {
  score: Score;
  /** The time of the action, or the end of the day, that led to the score. */
  time: string;
  /** The first day on which a score below the threshold would end the episode. */
  earliestEnd: Day;
  /** Set if the unit was below the threshold on a day whose scores are not stored yet. */
  lastBelowThreshold?: Day;
}

/** How to raise the alert of a unit that was once below the threshold, and of one that never has been. */
export type EpisodeModes = Record<'newlyAtRisk' | 'alwaysAtRisk', AlertMode | 'skip'>;

/** What the store knows about the units, by their ids. */
interface EpisodeHistory {
  lastBelowThreshold: Map<string, Day>;
  /** The `earliestEnd` of each unit's last alert. */
  earliestEnds: Map<string, Day>;
  units: Map<string, Unit>;
}

/** The id holds the last day before the episode, so two runs that race write the same alert. */
function buildChurnAlert({ score, time, earliestEnd }: Warning, dayBefore: Day | undefined, unit?: Unit): RaisedAlert {
  const { level, source, unit_id, still_spending, churn_risk, reasons } = score;
  const state = still_spending ? 'is still spending, and at risk' : 'has already gone quiet';
  const reason = reasons.length > 0 ? `: ${reasons[0]}` : '';
  return {
    id: buildAlertId('churn', level, source, unit_id, dayBefore === undefined ? 'start' : formatDay(dayBefore)),
    kind: 'churn',
    time,
    message: `${unit?.unit_name || unit_id} ${state} (${formatPercent(churn_risk)} to churn)${reason}`,
    ...score,
    unit_name: unit?.unit_name || null,
    advertiser_name: unit?.advertiser_name || null,
    owner: unit?.owner || null,
    earliestEnd,
  };
}

/** Returns the alerts of the warnings that start a new episode, by the mode in which to raise them. */
export function planChurnAlerts(
  warnings: Warning[],
  history: EpisodeHistory,
  modes: EpisodeModes,
): Record<AlertMode, RaisedAlert[]> {
  const alerts: Record<AlertMode, RaisedAlert[]> = { notify: [], record: [] };
  for (const warning of warnings) {
    const id = warning.score.unit_id;
    const dayBefore = warning.lastBelowThreshold ?? history.lastBelowThreshold.get(id);
    // Another model, or a day that closes late, can move that day and so change the id. This check still holds then.
    const hasOpenEpisode = (dayBefore ?? 0) < (history.earliestEnds.get(id) ?? 0);
    const mode = dayBefore === undefined ? modes.alwaysAtRisk : modes.newlyAtRisk;
    if (hasOpenEpisode || mode === 'skip') continue;
    alerts[mode].push(buildChurnAlert(warning, dayBefore, history.units.get(id)));
  }
  return alerts;
}
