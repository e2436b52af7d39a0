/** One alert for each episode of a unit's risk. */
import type { Level, Score } from '../../../schemas/generated.ts';
import { deliveryJob } from '../../alerts/outbox/jobs.ts';
import { addAlerts, earliestEnds, type RaisedAlert } from '../../alerts/store.ts';
import { DAY_MS, type Day, formatDay } from '../../base/day.ts';
import { percent } from '../../base/format.ts';
import { zoneNamed } from '../../base/time-zone.ts';
import { describeUnits, type Unit } from '../../ingest/units/store.ts';
import { inChunks } from '../../platform/clickhouse/engine.ts';
import type { Service } from '../../platform/process/service.ts';
import { calmDays } from './store.ts';

export const idOf = (...parts: string[]): string => parts.map(encodeURIComponent).join(':');

export const endOf = ({ settings }: Service, day: Day): string =>
  new Date(zoneNamed(settings.timeZone).instantOf((day + 1) * DAY_MS) - 1).toISOString();

export async function raise(service: Service, alerts: RaisedAlert[], notify: boolean): Promise<void> {
  if (alerts.length === 0) return;
  await addAlerts(service.store, alerts, notify);
  service.log.info({ kind: alerts[0].kind, alerts: alerts.length, notify }, 'alerts raised');
  if (notify) for (const destination of ['webhook-alerts', 'kafka-alerts']) service.wake(deliveryJob(destination));
}

/** A score over the threshold. */
interface Warning {
  score: Score;
  time: string;
  earliestEnd: Day;
  /** A day below the threshold whose scores are not stored yet. */
  calm?: Day;
}

function churnAlert({ score, time, earliestEnd }: Warning, calm: Day | undefined, unit?: Unit): RaisedAlert {
  const { level, source, unit_id, still_spending, churn_risk, reasons } = score;
  const state = still_spending ? 'is still spending, and at risk' : 'has already gone quiet';
  const because = reasons.length > 0 ? `: ${reasons[0]}` : '';
  return {
    id: idOf('churn', level, source, unit_id, calm === undefined ? 'start' : formatDay(calm)),
    kind: 'churn',
    time,
    message: `${unit?.unit_name || unit_id} ${state} (${percent(churn_risk)} to churn)${because}`,
    ...score,
    unit_name: unit?.unit_name || null,
    advertiser_name: unit?.advertiser_name || null,
    owner: unit?.owner || null,
    earliestEnd,
  };
}

/** What becomes of an alert: it is sent out, only listed, or not raised at all. */
type Fate = 'send' | 'list' | 'skip';

export interface Occasion {
  source: string;
  level: Level;
  /** The last closed day that the scores have seen. */
  closed: Day;
  /** For a unit that was below the threshold before, and for one that has been at risk ever since it was first scored. */
  fates: Record<'turned' | 'always', Fate>;
}

/**
 * An episode starts after the last closed day on which the unit was below the threshold, and that day is in the alert's
 * id, so two runs that race write the same alert. Another model, or a day that closes late, can move that day, so an
 * episode that already has its alert is looked for as well.
 */
export async function alertOnChurn(service: Service, occasion: Occasion, warnings: Warning[]): Promise<void> {
  const { store } = service;
  const { source, level, closed, fates } = occasion;
  const byId = new Map(warnings.map((warning) => [warning.score.unit_id, warning]));
  for (const ids of inChunks(byId.keys())) {
    const [calm, ends, units] = await Promise.all([
      calmDays(store, source, level, ids, closed),
      earliestEnds(store, source, level, ids),
      level === 'unit' ? describeUnits(store, source, ids) : [],
    ]);
    const names = new Map(units.map((unit) => [unit.unit_id, unit]));
    const alerts: Record<Fate, RaisedAlert[]> = { send: [], list: [], skip: [] };
    for (const id of ids) {
      const warning = byId.get(id) as Warning;
      const day = warning.calm ?? calm.get(id);
      if ((day ?? 0) < (ends.get(id) ?? 0)) continue;
      alerts[day === undefined ? fates.always : fates.turned].push(churnAlert(warning, day, names.get(id)));
    }
    await raise(service, alerts.send, true);
    await raise(service, alerts.list, false);
  }
}
