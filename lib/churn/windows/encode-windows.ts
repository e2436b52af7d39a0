/** Encodes units' histories as rows of the `windows` table. It needs no connection, so worker threads can do it. */
import { type Day, NEVER } from '../../base/day.ts';
import {
  array,
  byte,
  type ComputedColumns,
  double,
  type EncodedRows,
  float,
  int,
  long,
  map,
  rowEncoder,
  short,
  text,
} from '../../platform/clickhouse/row-binary.ts';
import {
  type PastAction,
  REPORT,
  REPORT_WIDTH,
  SCORED_MEASURES,
  TARGETS,
  thinActions,
  type UnitHistory,
  VERBS,
} from './history.ts';

/** A unit's history as it was read, before any hold is applied and before its actions' money is converted at `rate`. */
export interface UnitWindow extends UnitHistory {
  advertiserId: string;
  rate: number;
}

interface WindowRow extends UnitWindow {
  /** One action on each target, and the place in that list of each action's target, from 1. */
  targets: PastAction[];
  places: number[];
}

/** A unit acts on few targets many times, and their names are slow to read, so each is stored once. */
function toWindowRow(unit: UnitWindow, from: Day): WindowRow {
  const actions = thinActions(unit.actions, from);
  const targets: PastAction[] = [];
  const placesByTarget = TARGETS.map(() => new Map<string, number>());
  const places = actions.map((action) => {
    const placesById = placesByTarget[TARGETS.indexOf(action.target)];
    if (!placesById.has(action.targetId)) placesById.set(action.targetId, targets.push(action));
    return placesById.get(action.targetId) as number;
  });
  return { ...unit, actions, targets, places };
}

const encode = rowEncoder<WindowRow>({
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
  action_targets: array(int),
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

const COLUMNS: ComputedColumns<WindowRow> = {
  unit_id: ({ id }) => id,
  advertiser_id: ({ advertiserId }) => advertiserId,
  report_days: pickColumn(REPORT.day),
  end_dates: pickColumn(REPORT.endDay),
  ...Object.fromEntries(SCORED_MEASURES.map((name) => [name, pickColumn(REPORT[name])])),
  signals: (unit) =>
    Object.fromEntries(Object.entries(unit.signals ?? {}).map(([name, values]) => [name, pickCurrent(unit, values)])),
  action_days: ({ actions }) => actions.map(({ day }) => day),
  action_targets: ({ places }) => places,
  targets: ({ targets }) => targets.map(({ target }) => TARGETS.indexOf(target)),
  target_ids: ({ targets }) => targets.map(({ targetId }) => targetId),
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
  const rows = units.map((unit) => toWindowRow(unit, from));
  return encode(rows, { ...COLUMNS, source: () => source, checkpoint: () => checkpoint });
}
