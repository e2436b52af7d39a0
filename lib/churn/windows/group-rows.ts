/** Puts the rows that the store read in order, by unit and then by day. The rows are not moved, only their numbers. */
import { type Day, NEVER } from '../../base/day.ts';
import type { Columns } from '../../platform/clickhouse/native-format.ts';

/** Group `g` has the rows from `order[starts[g]]` up to `order[starts[g + 1]]`. */
interface Groups {
  order: Uint32Array;
  starts: Uint32Array;
}

/** The rows are grouped by unit, and each unit's rows are in order of day. */
export interface RowsByUnit<Row> extends Groups {
  columns: Columns<Row>;
}

/** A stable counting sort of `rows` by their keys, which must be below `keyLimit`. */
function countingSort(rows: Uint32Array, keys: Uint32Array, keyLimit: number): Groups {
  const order = new Uint32Array(rows.length);
  // The counts are shifted by two, so that placing the rows leaves `starts[key]` at the start of that key's group.
  const starts = new Uint32Array(keyLimit + 2);
  for (let row = 0; row < keys.length; row++) starts[keys[row] + 2]++;
  for (let key = 1; key < starts.length; key++) starts[key] += starts[key - 1];
  for (let index = 0; index < rows.length; index++) order[starts[keys[rows[index]] + 1]++] = rows[index];
  return { order, starts };
}

/** `unitIndexes` maps a unit's hash to its index. The rows of other units go into one last group, which nobody reads. */
export function groupByUnit<Row>(
  columns: Partial<Columns<Record<'unit' | 'day', number>>>,
  unitIndexes: Map<number, number>,
): RowsByUnit<Row> {
  const { unit = [], day = [] } = columns;
  const rows = new Uint32Array(unit.length);
  const owners = new Uint32Array(unit.length);
  for (let row = 0; row < unit.length; row++) {
    rows[row] = row;
    const isSameUnit = row > 0 && unit[row] === unit[row - 1];
    owners[row] = isSameUnit ? owners[row - 1] : (unitIndexes.get(unit[row]) ?? unitIndexes.size);
  }
  const byDay = countingSort(rows, new Uint32Array(day), NEVER + 1).order;
  const { order, starts } = countingSort(byDay, owners, unitIndexes.size + 1);
  return { columns: columns as Columns<Row>, order, starts };
}

/** A unit-day seldom has more rows than this, and for so few an insertion sort is much faster than the built-in one. */
const MAX_INSERTION_SORT_ROWS = 32;

/** Sorts the rows of the day that starts at `order[from]` by two columns, and returns the index at which they end. */
export function sortDay(
  order: Uint32Array,
  from: number,
  limit: number,
  day: Day[],
  first: number[],
  second: number[],
): number {
  let until = from + 1;
  while (until < limit && day[order[until]] === day[order[from]]) until++;
  if (until - from > MAX_INSERTION_SORT_ROWS) {
    order.subarray(from, until).sort((a, b) => first[a] - first[b] || second[a] - second[b]);
    return until;
  }
  for (let next = from + 1; next < until; next++) {
    const row = order[next];
    let index = next;
    for (; index > from; index--) {
      const previous = order[index - 1];
      if ((first[previous] - first[row] || second[previous] - second[row]) <= 0) break;
      order[index] = previous;
    }
    order[index] = row;
  }
  return until;
}
