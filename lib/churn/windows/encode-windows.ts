/** Encodes units' histories as rows of the `windows` table. It needs no connection, so worker threads can do it. */
import { mapValues } from 'es-toolkit';
import { type Day, NEVER } from '../../base/day.ts';
import {
  array,
  byte,
  type ComputedColumns,
  type EncodedRows,
  long,
  map,
  numbers,
  type Output,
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
  type Target,
  thinActions,
  type UnitHistory,
  VERBS,
} from './history.ts';

/** A unit's history as it was read, before its money is converted and before any hold is applied. */
export interface UnitWindow extends UnitHistory {
  advertiserId: string;
  /** The number of each report's currency, if the store has exchange rates. */
  currencies?: Float32Array;
}

interface WindowRow {
  unit: UnitWindow;
  /** The numbers of its reports that are current. */
  current: number[];
  actions: PastAction[];
  /** One action on each target, and the place in that list of each action's target, from 1. */
  targets: PastAction[];
  places: number[];
}

/** A unit acts on few targets many times, and their names are slow to read, so each is stored once. */
function toWindowRow(unit: UnitWindow, from: Day): WindowRow {
  const current: number[] = [];
  for (let row = 0; row * REPORT_WIDTH < unit.reports.length; row++) {
    if (unit.reports[row * REPORT_WIDTH + REPORT.knownUntil] === NEVER) current.push(row);
  }
  const actions = thinActions(unit.actions, from);
  const targets: PastAction[] = [];
  const places: number[] = [];
  const placesByTarget: Partial<Record<Target, Map<string, number>>> = {};
  for (const action of actions) {
    const placesById = placesByTarget[action.target] ?? new Map();
    const place = placesById.get(action.targetId) ?? targets.push(action);
    if (place === targets.length) placesByTarget[action.target] = placesById.set(action.targetId, place);
    places.push(place);
  }
  return { unit, current, actions, targets, places };
}

/** A currency's number holds its three letters, the first in the lowest byte. */
function writeCurrency(output: Output, code: number): void {
  short(output, code & 0xffff);
  byte(output, code >> 16);
}

const encode = rowEncoder<WindowRow>({
  checkpoint: long,
  source: text,
  unit_id: text,
  advertiser_id: text,
  report_days: numbers('UInt16'),
  end_dates: numbers('UInt16'),
  ...Object.fromEntries(SCORED_MEASURES.map((name) => [name, numbers(name === 'cost' ? 'Float64' : 'Float32')])),
  currencies: array(writeCurrency),
  signals: map(numbers('Float32')),
  action_days: numbers('UInt16'),
  action_targets: numbers('UInt32'),
  targets: numbers('UInt8'),
  target_ids: array(text),
  verbs: numbers('UInt8'),
  old_values: numbers('Float64'),
  new_values: numbers('Float64'),
});

/** Each column is written before the next is computed, so all of them can share this buffer. */
let scratch = new Float64Array(0);

function borrow(length: number): Float64Array {
  if (scratch.length < length) scratch = new Float64Array(2 * length);
  return scratch.subarray(0, length);
}

const pickReports =
  (offset: number) =>
  ({ unit: { reports }, current }: WindowRow): Float64Array => {
    const values = borrow(current.length);
    for (let index = 0; index < current.length; index++)
      values[index] = reports[current[index] * REPORT_WIDTH + offset];
    return values;
  };

function pickEach<Item>(items: Item[], getValue: (item: Item) => number): Float64Array {
  const values = borrow(items.length);
  for (let index = 0; index < items.length; index++) values[index] = getValue(items[index]);
  return values;
}

const COLUMNS: ComputedColumns<WindowRow> = {
  unit_id: ({ unit }) => unit.id,
  advertiser_id: ({ unit }) => unit.advertiserId,
  report_days: pickReports(REPORT.day),
  end_dates: pickReports(REPORT.endDay),
  ...Object.fromEntries(SCORED_MEASURES.map((name) => [name, pickReports(REPORT[name])])),
  currencies: ({ unit: { currencies }, current }) => currencies && current.map((row) => currencies[row]),
  signals: ({ unit: { signals }, current }) =>
    signals && mapValues(signals, (values) => pickEach(current, (row) => values[row]).slice()),
  action_days: ({ actions }) => pickEach(actions, ({ day }) => day),
  action_targets: ({ places }) => pickEach(places, (place) => place),
  targets: ({ targets }) => pickEach(targets, ({ target }) => TARGETS.indexOf(target)),
  target_ids: ({ targets }) => targets.map(({ targetId }) => targetId),
  verbs: ({ actions }) => pickEach(actions, ({ verb }) => VERBS.indexOf(verb)),
  old_values: ({ actions }) => pickEach(actions, ({ oldValue }) => oldValue),
  new_values: ({ actions }) => pickEach(actions, ({ newValue }) => newValue),
};

/** Of the actions before the day `from`, a window keeps only those that still stand. */
export function encodeUnitWindows(
  units: UnitWindow[],
  { source, from }: { source: string; from: Day },
  checkpoint: number,
  output: Output,
): EncodedRows {
  const rows = units.map((unit) => toWindowRow(unit, from));
  return encode(rows, { ...COLUMNS, source: () => source, checkpoint: () => checkpoint }, output);
}
