/**
 * Builds a getter for each field, which takes the field's cell from a row and rewrites it in standard form. A cell
 * that makes no sense is passed on unchanged, and the record's validation then says what is wrong with it.
 */
import type { Field } from '../../../../schemas/avro.ts';
import { UserError } from '../../../base/errors.ts';
import { memoize, memoizeLast } from '../../../base/memoize.ts';
import { fromMicros, type Getter, isInMicros, joinIds } from '../../../records/mapping.ts';
import { normalizeName } from '../columns/header.ts';
import type { Layout } from '../columns/layout.ts';
import { notDailyError } from '../errors.ts';
import { type FileTable, isBlank } from '../formats/table.ts';
import { isIso, parseDate, splitDateRange } from './dates.ts';
import { AmbiguousCell, isDateField, isNumberField, type LocaleFormat } from './locale.ts';
import { isDash, isMissing, isRoundedId, parseAmount, parsePlainNumber } from './numbers.ts';

export type CellReader = (cell: unknown) => unknown;

function readNumber(cell: unknown, { decimal }: LocaleFormat): unknown {
  if (typeof cell !== 'string') return Number.isNaN(cell) ? null : cell;
  if (cell === '') return null;
  // The fast path is safe unless the point may group thousands, as in 1.234.
  const plain = parsePlainNumber(cell);
  if (plain >= 0 && (decimal === 'point' || cell[cell.length - 4] !== '.')) return plain;
  const { point, comma = point } = parseAmount(cell);
  if (point === undefined || point === comma) return comma ?? cell;
  if (!decimal) throw new AmbiguousCell('number', cell);
  return decimal === 'point' ? point : comma;
}

/** A range of days is refused, unless the user has said that each row is one day. */
export function createDateReader(locale: LocaleFormat, isDaily = false): CellReader {
  const toIso = memoize((cell: string | number): unknown => {
    const [start, end = start] = splitDateRange(String(cell));
    const date = parseDate(end) && parseDate(start);
    if (!date) return cell;
    if (start !== end && !isDaily) throw notDailyError(`"${cell}" is more than one day`);
    if (typeof date === 'string') return date;
    if (!locale.dateOrder) throw new AmbiguousCell('date', start);
    return date[locale.dateOrder] ?? cell;
  });
  return (cell) => (typeof cell === 'number' || (typeof cell === 'string' && !isIso(cell)) ? toIso(cell) : cell);
}

function readText(cell: unknown, isExport: boolean): unknown {
  if (typeof cell !== 'string') return cell;
  // Exports protect a long id from Excel by writing it as ="123".
  if (cell.startsWith('="') && cell.endsWith('"')) return cell.slice(2, -1);
  return isExport && isDash(cell) ? null : cell;
}

function readId(cell: unknown, field: string, isExport: boolean): unknown {
  if (isRoundedId(cell)) {
    throw new UserError(
      'invalid',
      `${field}: "${cell}" was rounded by a spreadsheet. Use the file as it was exported.`,
    );
  }
  // pandas saves a column of whole numbers that has a gap in it as 1001.0.
  return typeof cell === 'string' && /^\d+\.0$/.test(cell) ? cell.slice(0, -2) : readText(cell, isExport);
}

const isEnumField = ({ type }: Field): boolean => typeof type === 'object' && 'symbols' in type;
const readSymbol: CellReader = (cell) => (typeof cell === 'string' && /\W/.test(cell) ? normalizeName(cell) : cell);

/** The getters consult `locale` at every cell, so it may be filled in while the file is being read. */
export function buildGetters(
  table: FileTable,
  layout: Layout,
  locale: LocaleFormat,
  readDate: CellReader,
): Record<string, Getter> {
  const { isExport } = layout;

  function createCellReader(field: Field, columnName: string): CellReader {
    const isOptional = 'default' in field;
    if (field.name.endsWith('_id')) return (cell) => readId(cell, field.name, isExport);
    if (isEnumField(field)) return readSymbol;
    if (isDateField(field)) {
      // An optional date without a digit, such as "Ongoing" or "No end date", is absent.
      return memoizeLast((cell) => (isOptional && !/\d/.test(String(cell)) ? null : readDate(cell)));
    }
    if (!isNumberField(field)) return (cell) => readText(cell, isExport);

    const isMicros = isInMicros(columnName);
    return (cell) => {
      const value = readNumber(cell, locale);
      if (typeof value === 'number' || !isMissing(cell)) return isMicros ? fromMicros(value) : value;
      if (isOptional) return null;
      // Platforms leave the cost of a day without delivery blank. In our own columns it must be given.
      return isDash(cell) || (isExport && isBlank(cell)) ? 0 : value;
    };
  }

  function buildGetter(field: Field): Getter {
    const parts = layout.fields[field.name].map((column): Getter => {
      const getCell = table.cellGetter(column);
      const readCell = createCellReader(field, table.columns[column]);
      return (row) => readCell(getCell(row));
    });
    if (parts.length === 1) return parts[0];
    if (isNumberField(field) || isDateField(field))
      throw new UserError('usage', `--map: ${field.name} takes one column`);
    return (row) => joinIds(parts.map((get) => get(row)));
  }

  const presentFields = layout.schema.fields.filter(({ name }) => name in layout.fields);
  return Object.fromEntries(presentFields.map((field) => [field.name, buildGetter(field)]));
}
