/**
 * Builds a getter for each field, which takes the field's cell from a row and rewrites it in standard form. A cell
 * that makes no sense is passed on unchanged, and the record's validation then says what is wrong with it.
 */
import type { Field } from '../../../../schemas/avro.ts';
import { UserError } from '../../../base/errors.ts';
import { memoize, memoizeLast } from '../../../base/memoize.ts';
import { type Getter, joinIds } from '../../../records/mapping.ts';
import { createTranslator, findDivisor } from '../../../records/profile.ts';
import { readNumber as readPlainNumber } from '../../../records/values.ts';
import { normalizeName } from '../columns/header.ts';
import type { Layout } from '../columns/layout.ts';
import { notDailyError } from '../errors.ts';
import { type FileTable, isBlank } from '../formats/table.ts';
import type { FileOptions } from '../options.ts';
import { findTitleCurrency } from '../title.ts';
import { toCurrencyCode } from './currencies.ts';
import { isIso, parseDate, splitDateRange } from './dates.ts';
import { AmbiguousCell, isDateField, isNumberField, type LocaleFormat } from './locale.ts';
import { isDash, isMissing, isRoundedId, parseAmount, parsePlainNumber } from './numbers.ts';
import { readSignal } from './signals.ts';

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

/** "Pause." is read as pause. Any other text stays as it was typed, so that a message can quote it. */
function readSymbol(cell: unknown, symbols: readonly string[]): unknown {
  if (typeof cell !== 'string' || !/\W/.test(cell)) return cell;
  return symbols.find((symbol) => symbol === normalizeName(cell)) ?? cell;
}

function findCurrencySign(cell: unknown): string | undefined {
  return typeof cell === 'string' && parsePlainNumber(cell) < 0 ? parseAmount(cell).currency : undefined;
}

/** Returns the currency of the rows that have none of their own: by the cost's name, the title, a sign or the options. */
export function findFileCurrency(table: FileTable, layout: Layout, options: FileOptions): string | undefined {
  const chosen = options.currency && toCurrencyCode(options.currency, options.reportingCurrency);
  const inTitle = findTitleCurrency(table);
  const getCost = table.cellGetter(layout.fields.cost[0]);
  const firstSign = table.sample.map(({ value }) => findCurrencySign(getCost(value))).find(Boolean);
  // Beside a column of currencies, a sign says too little to be worth a question.
  const label = layout.fields.currency ? inTitle : (layout.costCurrency ?? inTitle ?? firstSign);
  return label ? toCurrencyCode(label, inTitle ?? (chosen || options.reportingCurrency)) : chosen || undefined;
}

/** A row's own currency is in its column, or is a sign in its cost. */
export function buildCurrencyGetter(
  table: FileTable,
  layout: Layout,
  options: FileOptions,
  getColumn?: Getter,
): Getter {
  const fileCurrency = findFileCurrency(table, layout, options);
  const getCost = table.cellGetter(layout.fields.cost[0]);
  const preferred = fileCurrency ?? options.reportingCurrency;
  const toCode = memoizeLast((label: unknown) =>
    isMissing(label) ? fileCurrency : toCurrencyCode(String(label), preferred),
  );
  return (row) => {
    const cell = getColumn?.(row);
    const label = cell || findCurrencySign(getCost(row));
    return label ? toCode(label) : fileCurrency;
  };
}

/** The id of the only unit in a file that has no column for units. */
const WHOLE_ACCOUNT = 'account';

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
    const { type } = field;
    if (typeof type === 'object' && 'symbols' in type) return (cell) => readSymbol(cell, type.symbols);
    if (isDateField(field)) {
      // An optional date without a digit, such as "Ongoing" or "No end date", is empty. That removes a planned end.
      return memoizeLast((cell) =>
        isOptional && cell !== undefined && !/\d/.test(String(cell)) ? '' : readDate(cell),
      );
    }
    if (!isNumberField(field)) return (cell) => readText(cell, isExport);

    const divisor = findDivisor(layout.divide, field, columnName);
    return (cell) => {
      const value = readNumber(cell, locale);
      const number = typeof value === 'number' ? value : readPlainNumber(value);
      if (number !== undefined) return number / divisor;
      if (!isMissing(cell)) return value;
      if (isOptional) return null;
      // Platforms leave the cost of a day without delivery blank. In our own columns it must be given.
      return isDash(cell) || (isExport && isBlank(cell)) ? 0 : value;
    };
  }

  function buildSignalsGetter(): Getter {
    const getters = layout.fields.signals.map(table.cellGetter);
    const readCell: CellReader = (cell) => readNumber(cell, locale);
    return (row) =>
      Object.fromEntries(layout.signals.map((name, index) => [name, readSignal(getters[index](row), readCell)]));
  }

  function joinCells(field: Field, getters: Getter[]): Getter {
    if (getters.length === 0) return () => WHOLE_ACCOUNT;
    const readPart: CellReader = (cell) =>
      field.name.endsWith('_id') ? readId(cell, field.name, isExport) : readText(cell, isExport);
    return (row) => joinIds(getters.map((get) => readPart(get(row))));
  }

  function buildGetter(field: Field): Getter {
    if (field.name === 'signals') return buildSignalsGetter();
    const columns = layout.fields[field.name];
    const translate = createTranslator(layout.translate, field.name);
    if (columns.length > 1 && !translate && (isNumberField(field) || isDateField(field))) {
      throw new UserError('usage', `${field.name} takes one column`);
    }
    const getCell =
      columns.length === 1 ? table.cellGetter(columns[0]) : joinCells(field, columns.map(table.cellGetter));
    const readCell = createCellReader(field, table.columns[columns[0]]);
    return translate ? (row) => readCell(translate(getCell(row))) : (row) => readCell(getCell(row));
  }

  const presentFields = layout.schema.fields.filter(({ name }) => name in layout.fields);
  return Object.fromEntries(presentFields.map((field) => [field.name, buildGetter(field)]));
}
