/** Raises churn alerts, for both the daily job and live scoring. `planChurnAlerts` decides which. */
import type { Level } from '../../../schemas/generated.ts';
import { raiseAlerts } from '../../alerts/jobs.ts';
import { loadEarliestEnds } from '../../alerts/store.ts';
import type { Day } from '../../base/day.ts';
import { loadUnits } from '../../ingest/units/store.ts';
import { chunkIds } from '../../platform/clickhouse/engine.ts';
import type { ServiceContext } from '../../platform/process/service.ts';
import type { Settings } from '../../platform/process/settings.ts';
import { type EpisodeModes, planChurnAlerts, type Warning } from './plan-alerts.ts';
import { loadLastDaysBelowThreshold } from './store.ts';

interface AlertContext {
  source: string;
  level: Level;
  /** The last closed day that the scores have seen. */
  lastClosed: Day;
  modes: EpisodeModes;
}

/** By default alerts come from the call list, and these ones are off. */
export const hasUnitAlerts = ({ alertLevel }: Settings): boolean => alertLevel !== 'advertiser';

export async function raiseChurnAlerts(
  context: ServiceContext,
  { source, level, lastClosed, modes }: AlertContext,
  warnings: Warning[],
): Promise<void> {
  const { store } = context;
  const warningsById = new Map(warnings.map((warning) => [warning.score.unit_id, warning]));
  for (const ids of chunkIds(warningsById.keys())) {
    const [lastBelowThreshold, earliestEnds, units] = await Promise.all([
      loadLastDaysBelowThreshold(store, source, level, ids, lastClosed),
      loadEarliestEnds(store, source, level, ids),
      level === 'unit' ? loadUnits(store, source, ids) : [],
    ]);
    const history = { lastBelowThreshold, earliestEnds, units: new Map(units.map((unit) => [unit.unit_id, unit])) };
    const chunk = ids.map((id) => warningsById.get(id) as Warning);
    const alerts = planChurnAlerts(chunk, history, modes);
    await raiseAlerts(context, alerts.notify, 'notify');
    await raiseAlerts(context, alerts.record, 'record');
  }
}
