/**
 * Opens a file for import. `formats/` reads it as a table, `columns/` matches the columns to fields, and `cells/`
 * parses their numbers and dates. `readRecords` then makes the pass over its rows.
 */
import { attempt, mapValues } from 'es-toolkit';
import type { Mapping } from '../../records/mapping.ts';
import { recordReader } from '../../records/reader.ts';
import type { FileKind } from '../file-kind.ts';
import { buildGetters, type CellReader, createDateReader } from './cells/getters.ts';
import type { LocaleFormat } from './cells/locale.ts';
import { isMissing } from './cells/numbers.ts';
import { createHeaderScorer } from './columns/header.ts';
import { detectLayout, type Layout, type LayoutOptions, listFieldNames } from './columns/layout.ts';
import { fileError } from './errors.ts';
import { openTable } from './formats/open.ts';
import type { FileTable } from './formats/table.ts';
import { openNested } from './nested.ts';
import { isTotalLabel } from './rows/classify.ts';

/** Each option settles one thing that a file can leave ambiguous. */
export interface FileOptions extends LocaleFormat, LayoutOptions {
  /** Each row is one day, even if the dates look weekly or monthly. */
  daily?: boolean;
  /** Takes only the rows in this currency. */
  currency?: string;
  sheet?: string;
  encoding?: string;
}

export interface DataFile {
  path: string;
  options: FileOptions;
  table: FileTable;
  layout: Layout;
  /** The names of each field's columns. */
  columns: Mapping;
  /** Starts as the user's options, and is filled in when a cell needs more. */
  locale: LocaleFormat;
  warnings: Set<string>;
  /** Makes a record of a row's value. It throws a UserError for a bad row, or an AmbiguousCell. */
  read(value: unknown): unknown;
  /** Rewrites a date cell as ISO 8601. */
  readDate: CellReader;
}

async function hasSeveralAccounts(table: FileTable, { fields }: Layout): Promise<boolean> {
  const getAccount = table.cellGetter(fields.advertiser_id[0]);
  const getUnit = table.cellGetter(fields.unit_id[0]);
  const isName = (cell: unknown): boolean => !isMissing(cell) && !isTotalLabel(cell);
  const accounts = new Set<unknown>();
  for await (const rows of table.rows()) {
    for (const { value, fault } of rows) {
      if (!fault && isName(getAccount(value)) && isName(getUnit(value))) accounts.add(getAccount(value));
    }
    if (accounts.size > 1) return true;
  }
  return false;
}

/** `kinds` lists the kinds of records that the file may hold. */
export async function openDataFile(
  path: string,
  options: FileOptions,
  timeZone: string,
  kinds: FileKind[],
): Promise<DataFile> {
  try {
    const table = await openTable(path, {
      sheet: options.sheet,
      encoding: options.encoding,
      scoreHeader: createHeaderScorer(listFieldNames(kinds), options.map ?? []),
      holdsData: (sheet) => attempt(() => detectLayout(sheet, kinds, options))[0] === null,
    });
    const layout = detectLayout(table, kinds, options);
    const { fields, schema, nested } = layout;
    // Two accounts may each have a campaign called "Brand", so in a file of several the account is part of the id.
    if (layout.isByName && fields.advertiser_id && (await hasSeveralAccounts(table, layout))) {
      fields.unit_id = [...fields.advertiser_id, ...fields.unit_id];
    }

    const columns = mapValues(fields, (indexes) => indexes.map((column) => table.columns[column]));
    const locale = { dateOrder: options.dateOrder, decimal: options.decimal };
    const readDate = createDateReader(locale, options.daily);
    const file = { path, options, table, layout, locale, readDate, warnings: new Set<string>() };
    if (nested) return { ...file, ...openNested(table, { ...layout, nested }, columns, timeZone) };

    const getters = buildGetters(table, layout, locale, readDate);
    if (options.date) getters.date ??= () => options.date;
    return { ...file, columns, read: recordReader(schema, { timeZone, getters }) };
  } catch (error) {
    throw fileError(path, error);
  }
}
