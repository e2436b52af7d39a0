/** Converts a unit's money into the reporting currency as it is read, so a moving rate leaves stored windows valid. */
import { NEVER } from '../../base/day.ts';
import { MONEY_FIELDS } from '../../ingest/currency/exchange.ts';
import type { UnitWindow } from './encode-windows.ts';
import { REPORT, REPORT_WIDTH, type ReportMeasure } from './history.ts';

const MONEY_OFFSETS = MONEY_FIELDS.map((name) => REPORT[name as ReportMeasure]);

/** Changes the unit in place. Its bids and budgets are in the currency of its last report. */
export function convertMoney({ reports, currencies, actions }: UnitWindow, rates: Map<number, number>): void {
  if (!currencies) return;
  let lastRate = 1;
  for (let row = 0; row < currencies.length; row++) {
    // Only money that can be converted is stored, so a currency without a rate is the reporting one.
    const rate = rates.get(currencies[row]) ?? 1;
    for (const offset of MONEY_OFFSETS) reports[row * REPORT_WIDTH + offset] *= rate;
    if (reports[row * REPORT_WIDTH + REPORT.knownUntil] === NEVER) lastRate = rate;
  }
  for (const action of actions) {
    if (action.target !== 'tag' && action.target !== 'budget') continue;
    action.oldValue *= lastRate;
    action.newValue *= lastRate;
  }
}
