/** Encodes units' histories as rows of the `windows` table. It needs no connection, so worker threads can do it. */
import { type Day, NEVER } from '../../base/day.ts';
import {
  array,
  byte,
  type ComputedColumns,
  double,
  type EncodedRows,
  float,
  long,
  map,
  rowEncoder,
  short,
  text,
} from '../../platform/clickhouse/row-binary.ts';
import { REPORT, REPORT_WIDTH, SCORED_MEASURES, TARGETS, thinActions, type UnitHistory, VERBS } from './history.ts';

/** A unit's history as it was read, before any hold is applied and before its actions' money is converted at `rate`. */
export interface UnitWindow extends UnitHistory {
  advertiserId: string;
  rate: number;
}

const encode = rowEncoder<UnitWindow>({
  checkpoint: long,
  source: text,
  unit_id: text,
  advertiser_id: text,
  rate: float,
  report_days: array(short),
  end_dates: array(short),
  ...Object.fromEntries(SCORED_MEASURES.map((name) => [name, array(name === 'cost' ? double : float)])),
  signals: map(array(float)),
  action_days: array(short),
  targets: array(byte),
  target_ids: array(text),
  verbs: array(byte),
  old_values: array(double),
  new_values: array(double),
});

/** Picks one value for each of the unit's current reports, from a list that has `width` values for each report. */
function pickCurrent({ reports }: UnitWindow, values: ArrayLike<number>, width = 1, offset = 0): number[] {
  const picked: number[] = [];
  for (let row = 0; row * REPORT_WIDTH < reports.length; row++) {
    if (reports[row * REPORT_WIDTH + REPORT.knownUntil] === NEVER) picked.push(values[row * width + offset]);
  }
  return picked;
}

const pickColumn = (offset: number) => (unit: UnitWindow) => pickCurrent(unit, unit.reports, REPORT_WIDTH, offset);

const COLUMNS: ComputedColumns<UnitWindow> = {
  unit_id: ({ id }) => id,
  advertiser_id: ({ advertiserId }) => advertiserId,
  report_days: pickColumn(REPORT.day),
  end_dates: pickColumn(REPORT.endDay),
  ...Object.fromEntries(SCORED_MEASURES.map((name) => [name, pickColumn(REPORT[name])])),
  signals: (unit) =>
    Object.fromEntries(Object.entries(unit.signals ?? {}).map(([name, values]) => [name, pickCurrent(unit, values)])),
  action_days: ({ actions }) => actions.map(({ day }) => day),
  targets: ({ actions }) => actions.map(({ target }) => TARGETS.indexOf(target)),
  target_ids: ({ actions }) => actions.map(({ targetId }) => targetId),
  verbs: ({ actions }) => actions.map(({ verb }) => VERBS.indexOf(verb)),
  old_values: ({ actions }) => actions.map(({ oldValue }) => oldValue),
  new_values: ({ actions }) => actions.map(({ newValue }) => newValue),
};

/** Of the actions before the day `from`, a window keeps only those that still stand. */
export function encodeUnitWindows(
  units: UnitWindow[],
  { source, from }: { source: string; from: Day },
  checkpoint: number,
): EncodedRows {
  const thinned = units.map((unit) => ({ ...unit, actions: thinActions(unit.actions, from) }));
  return encode(thinned, { ...COLUMNS, source: () => source, checkpoint: () => checkpoint });
}
