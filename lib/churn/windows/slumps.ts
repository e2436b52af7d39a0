/** Scores a market-wide slump, such as a holiday, against the market: a unit that fell only as others did has not fallen. */
import type { Day } from '../../base/day.ts';
import type { Calendar } from '../../ingest/days/calendar.ts';
import { type AdvertiserHistory, REPORT, REPORT_MEASURES, REPORT_WIDTH, type UnitHistory } from './history.ts';

export const levelOn = ({ first, levels }: Calendar, day: Day): number => levels[day - first] ?? 1;

const MEASURE_OFFSETS = REPORT_MEASURES.map((name) => REPORT[name]);

function adjustUnit(unit: UnitHistory, calendar: Calendar): UnitHistory {
  let reports = unit.reports;
  for (let row = 0; row < reports.length; row += REPORT_WIDTH) {
    const level = levelOn(calendar, reports[row + REPORT.day]);
    if (level === 1) continue;
    if (reports === unit.reports) reports = reports.slice();
    for (const offset of MEASURE_OFFSETS) reports[row + offset] /= level;
  }
  return reports === unit.reports ? unit : { ...unit, reports };
}

/** Divides each day's measures by the market's level. Only the units that have a row in a slump are copied. */
export function adjustForSlumps(advertisers: AdvertiserHistory[], calendar: Calendar): AdvertiserHistory[] {
  if (calendar.levels.every((level) => level === 1)) return advertisers;
  return advertisers.map((advertiser) => ({
    ...advertiser,
    units: advertiser.units.map((unit) => adjustUnit(unit, calendar)),
  }));
}
