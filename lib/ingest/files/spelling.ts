/**
 * Reads cells the way their file spells them. Most can be read only one way. At the first that cannot (1,234 or
 * 01/02/2026), the file is searched for a cell that settles it, and if there is none the user is asked.
 */
import type { Field } from '../../../schemas/avro.ts';
import { UserError } from '../../base/errors.ts';
import { remembering, rememberingLast } from '../../base/memoize.ts';
import { fromMicros, type Getter, isInMicros, joinIds } from '../../records/mapping.ts';
import { type DateOrder, endsOf, isIso, likelyOrders, type Spelled, spelledDate } from './dates.ts';
import { keyOf, SCHEMAS } from './header.ts';
import type { Layout } from './layout.ts';
import {
  amountOf,
  type DecimalMark,
  isDash,
  isNothing,
  isRoundedId,
  markOf,
  markOfCount,
  plainNumber,
} from './numbers.ts';
import { cellsOf, isBlank, type Row, type Table } from './table.ts';

export interface Spelling {
  dateOrder?: DateOrder;
  decimal?: DecimalMark;
  /** The user's word that each row is one day. */
  daily?: boolean;
}

/** Thrown by a cell that cannot be read yet. Its row is read again once this is settled. */
export class Doubt {
  readonly settle: (line: number) => Promise<void>;

  constructor(settle: (line: number) => Promise<void>) {
    this.settle = settle;
  }
}

const isNumeric = (field: Field): boolean => [field.type].flat().includes('double');
const isKeyword = ({ type }: Field): boolean => typeof type === 'object' && 'symbols' in type;
const isDated = (field: Field): boolean => field.format === 'day' || field.format === 'time';

function cellsIn(table: Table, layout: Layout, isWanted: (field: Field) => boolean): (row: Row) => unknown[] {
  const fields = SCHEMAS[layout.kind].fields.filter(isWanted);
  const getters = fields.flatMap((field) => layout.fields[field.name] ?? []).map(table.cellOf);
  return (row) => (row.fault ? [] : getters.map((get) => get(row.value)));
}

/** The mark that nearly all of the cells that prove one agree on. */
function agreedMark(marks: (DecimalMark | undefined)[]): DecimalMark | undefined {
  const [points, commas] = ['point', 'comma'].map((mark) => marks.filter((each) => each === mark).length);
  return points > 3 * commas ? 'point' : commas > 3 * points ? 'comma' : undefined;
}

async function findMark(table: Table, layout: Layout, text: string, line: number): Promise<DecimalMark> {
  const numbers = cellsIn(table, layout, isNumeric);
  const counts = cellsIn(table, layout, (field) => field.minimum === 0);
  let hint: DecimalMark | undefined;
  for await (const batch of table.rows()) {
    const proof = agreedMark(batch.flatMap(numbers).map(markOf));
    if (proof) return proof;
    hint ??= agreedMark(batch.flatMap(counts).map(markOfCount)) ?? agreedMark(batch.flatMap(cellsOf).map(markOf));
  }
  // Where commas part the cells, one inside a number groups its digits, and our own columns have a decimal point.
  if (/^(CSV$|JSON|Parquet)/.test(table.format) && (!layout.isExport || text.includes(','))) hint ??= 'point';
  if (hint) return hint;
  const { point, comma } = amountOf(text);
  throw new UserError(
    'ambiguous',
    `line ${line}: "${text}" is ${point} with a decimal point and ${comma} with a decimal comma, and the other numbers ` +
      'do not settle which. Add --decimal point or --decimal comma.',
  );
}

async function findOrder(table: Table, layout: Layout, text: string, line: number): Promise<DateOrder> {
  const cells = cellsIn(table, layout, isDated);
  const dates = new Map<string, Spelled>([[text, spelledDate(text) ?? {}]]);
  let orders: DateOrder[] = [];
  for await (const batch of table.rows()) {
    for (const cell of new Set(
      batch.flatMap(cells).map((each) => endsOf(String(each))[0].replace(/[T ,]\d\d?:.*/, '')),
    )) {
      const spelled = dates.has(cell) ? undefined : spelledDate(cell);
      if (typeof spelled === 'object') dates.set(cell, spelled);
    }
    orders = likelyOrders(dates);
    // One batch can hold too few days to tell a two-digit year from a day.
    if (orders.length === 1 && /\d{4}/.test(text)) break;
  }
  if (orders.length === 1) return orders[0];
  const names = { dmy: 'day-first', mdy: 'month-first', ymd: 'year-first' };
  throw new UserError(
    'ambiguous',
    `line ${line}: the dates, such as "${text}", could be ${orders.map((order) => names[order]).join(' or ')}. ` +
      `Add ${orders.map((order) => `--date-order ${order}`).join(' or ')}.`,
  );
}

/** Getters for the records' reader. They fill in `spelling` as they learn it. What they cannot read they pass on. */
export function spelledGetters(
  table: Table,
  layout: Layout,
  spelling: Spelling,
): { getters: Record<string, Getter>; date: (cell: unknown) => unknown } {
  function number(cell: unknown): unknown {
    if (typeof cell !== 'string') return Number.isNaN(cell) ? null : cell;
    if (cell === '') return null;
    const plain = plainNumber(cell);
    if (plain >= 0 && (spelling.decimal === 'point' || cell[cell.length - 4] !== '.')) return plain;
    const { point, comma = point } = amountOf(cell);
    if (point === undefined || point === comma) return comma ?? cell;
    if (spelling.decimal) return spelling.decimal === 'point' ? point : comma;
    throw new Doubt(async (line) => {
      spelling.decimal = await findMark(table, layout, cell, line);
    });
  }

  const respelled = remembering((cell: string | number): unknown => {
    const [start, end = start] = endsOf(String(cell));
    const spelled = spelledDate(end) && spelledDate(start);
    if (spelled && start !== end && !spelling.daily) throw notDaily(`"${cell}" is more than one day`);
    if (typeof spelled === 'object' && !spelling.dateOrder) {
      throw new Doubt(async (line) => {
        spelling.dateOrder = await findOrder(table, layout, start, line);
      });
    }
    return (typeof spelled === 'object' ? spelled[spelling.dateOrder as DateOrder] : spelled) ?? cell;
  });
  const date = (cell: unknown): unknown =>
    typeof cell === 'number' || (typeof cell === 'string' && !isIso(cell)) ? respelled(cell) : cell;

  function text(cell: unknown): unknown {
    if (typeof cell !== 'string') return cell;
    // Exports guard a long id from Excel by writing it as ="123".
    if (cell.startsWith('="') && cell.endsWith('"')) return cell.slice(2, -1);
    return layout.isExport && isDash(cell) ? null : cell;
  }

  function id(field: string, cell: unknown): unknown {
    // A column of whole numbers that has a gap in it is saved as 1001.0.
    if (!isRoundedId(cell)) return typeof cell === 'string' && /^\d+\.0$/.test(cell) ? cell.slice(0, -2) : text(cell);
    throw new UserError(
      'invalid',
      `${field}: "${cell}" was rounded by a spreadsheet. Use the file as it was exported.`,
    );
  }

  function readerOf(field: Field, column: string): (cell: unknown) => unknown {
    const isOptional = 'default' in field;
    if (field.name.endsWith('_id')) return (cell) => id(field.name, cell);
    // "Ongoing" and "No end date" are no date.
    if (isDated(field)) return rememberingLast((cell) => (isOptional && !/\d/.test(String(cell)) ? null : date(cell)));
    if (isKeyword(field)) return (cell) => (typeof cell === 'string' && /\W/.test(cell) ? keyOf(cell) : cell);
    if (!isNumeric(field)) return text;
    const scale = isInMicros(column) ? fromMicros : (value: unknown): unknown => value;
    return (cell) => {
      const value = number(cell);
      if (typeof value === 'number' || !isNothing(cell)) return scale(value);
      // Platforms leave the cost of a day without delivery blank. In our own columns it must be given.
      return isOptional ? null : isDash(cell) || (layout.isExport && isBlank(cell)) ? 0 : value;
    };
  }

  const getters: Record<string, Getter> = {};
  for (const field of SCHEMAS[layout.kind].fields) {
    if (!(field.name in layout.fields)) continue;
    const [first, ...others] = layout.fields[field.name].map((column): Getter => {
      const [get, read] = [table.cellOf(column), readerOf(field, table.columns[column])];
      return (value) => read(get(value));
    });
    if (others.length === 0) getters[field.name] = first;
    else if (isNumeric(field) || isDated(field)) throw new UserError('usage', `--map: ${field.name} takes one column`);
    else getters[field.name] = (value) => joinIds([first, ...others].map((get) => get(value)));
  }
  return { getters, date };
}

export const notDaily = (evidence: string): UserError =>
  new UserError(
    'ambiguous',
    `its rows do not look daily: ${evidence}. Export it again by day or, if each row really is one day, add --daily.`,
  );
