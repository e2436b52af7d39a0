/** Applies what ingest holds back to the histories that the models read. */
import { groupBy } from '../../base/collections.ts';
import { NEVER } from '../../base/day.ts';
import type { Absence, Outlier } from '../../ingest/holds/hold.ts';
import { type AdvertiserHistory, REPORT, REPORT_WIDTH, type UnitHistory } from './history.ts';

/** Absences by advertiser, and outliers by unit. */
export interface Holds {
  absences: Map<string, Absence[]>;
  outliers: Map<string, Outlier[]>;
}

export const indexHolds = (absences: (Absence & { advertiser_id: string })[], outliers: Outlier[]): Holds => ({
  absences: groupBy(absences, ({ advertiser_id }) => advertiser_id),
  outliers: groupBy(outliers, ({ unit_id }) => unit_id),
});

function pick<Value>(map: Map<string, Value>, keys: string[]): Map<string, Value> {
  return new Map(map.size > 0 ? keys.filter((key) => map.has(key)).map((key) => [key, map.get(key) as Value]) : []);
}

/** Keeps the holds of some advertisers and units, so that a worker is sent no more than it needs. */
export const selectHolds = ({ absences, outliers }: Holds, advertiserIds: string[], unitIds: string[]): Holds => ({
  absences: pick(absences, advertiserIds),
  outliers: pick(outliers, unitIds),
});

/** The day's current rows, one for each segment, are scaled to add up to the usual cost. */
function replaceOutlier({ reports }: UnitHistory, { day, cost, usual }: Outlier): void {
  for (let row = 0; row < reports.length; row += REPORT_WIDTH) {
    const isHeld = reports[row + REPORT.day] === day && reports[row + REPORT.knownUntil] === NEVER;
    if (isHeld) reports[row + REPORT.cost] *= usual / cost;
  }
}

/** Changes the advertisers in place. */
export function applyHolds(advertisers: AdvertiserHistory[], { absences, outliers }: Holds): void {
  if (absences.size + outliers.size === 0) return;
  for (const advertiser of advertisers) {
    advertiser.holds = absences.get(advertiser.id);
    for (const unit of advertiser.units)
      for (const outlier of outliers.get(unit.id) ?? []) replaceOutlier(unit, outlier);
  }
}
