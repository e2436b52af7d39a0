/**
 * Opens a file for import. `formats/` reads it as a table, `columns/` matches the columns to fields, and `cells/`
 * parses their numbers and dates. `readRecords` then makes the pass over its rows.
 */
import { attempt, mapValues, uniq } from 'es-toolkit';
import type { Mapping } from '../../records/mapping.ts';
import { recordReader } from '../../records/reader.ts';
import type { FileKind } from '../file-kind.ts';
import { buildCurrencyGetter, buildGetters, type CellReader, createDateReader } from './cells/getters.ts';
import { AmbiguousCell, inferLocale, type LocaleFormat } from './cells/locale.ts';
import { isMissing } from './cells/numbers.ts';
import { createHeaderScorer } from './columns/header.ts';
import { detectLayout, type Layout, listFieldNames } from './columns/layout.ts';
import { type Ambiguity, fileError } from './errors.ts';
import { openTable } from './formats/open.ts';
import type { FileTable } from './formats/table.ts';
import { openNested } from './nested.ts';
import { applySavedMapping, type FileOptions } from './options.ts';
import { isTotalLabel, type SkipReason } from './rows/classify.ts';
import { findOutdatedRows } from './rows/versions.ts';

export interface DataFile {
  path: string;
  /** Includes those of the saved mapping that was used. */
  options: FileOptions;
  table: FileTable;
  layout: Layout;
  /** The names of each field's columns. */
  columns: Mapping;
  /** Starts as the user's options, and is filled in when a cell needs more. */
  locale: LocaleFormat;
  warnings: Ambiguity[];
  /** Whether a newer version in the file replaces the row with this value. */
  isOutdated?(value: unknown): boolean;
  /** Fits a record to what is stored, by changing it or by returning the reason to leave it out. */
  reconcile?(record: unknown): SkipReason | undefined;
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

/** A version's stamp may be the first date that needs the file's date order. */
async function findVersions(file: Omit<DataFile, 'read' | 'columns'>): Promise<DataFile['isOutdated']> {
  const { table, layout, locale, readDate } = file;
  try {
    return layout.versions && (await findOutdatedRows(table, layout, layout.versions, readDate));
  } catch (error) {
    if (!(error instanceof AmbiguousCell)) throw error;
    Object.assign(locale, await inferLocale(table, layout, error, table.sample[0].line));
    return findVersions(file);
  }
}

/** Lists the columns that no field, signal or rule reads. */
export function listUnreadColumns({ table, layout }: DataFile): string[] {
  const { fields, periodEnd, versions, exclude, nested } = layout;
  if (nested) return [];
  const read = new Set([
    ...Object.values(fields).flat(),
    periodEnd,
    versions?.column,
    ...exclude.map(({ column }) => column),
  ]);
  // Records that are objects carry their signals just as they do over HTTP.
  const hasOwnSignals = !fields.signals && !Array.isArray(table.sample[0]?.value);
  return uniq(
    table.columns.filter(
      (name, column) => name && !read.has(column) && !(hasOwnSignals && name.startsWith('signals.')),
    ),
  );
}

/** `kinds` lists the kinds of records that the file may hold. */
export async function openDataFile(
  path: string,
  typedOptions: FileOptions,
  timeZone: string,
  kinds: FileKind[],
): Promise<DataFile> {
  let header: string[] | undefined;
  try {
    const { sheet, encoding, map = [], savedMappings = [] } = typedOptions;
    const table = await openTable(path, {
      sheet,
      encoding,
      scoreHeader: createHeaderScorer(listFieldNames(kinds), [
        ...map,
        ...savedMappings.flatMap((saved) => saved.map ?? []),
      ]),
      holdsData: (each) =>
        attempt(() => detectLayout(each, kinds, applySavedMapping(each.columns, typedOptions)))[0] === null,
    });
    header = table.columns;
    const options = applySavedMapping(table.columns, typedOptions);
    const layout = detectLayout(table, kinds, options);
    const { fields, schema, nested } = layout;
    if (layout.needsAccount && fields.advertiser_id && (await hasSeveralAccounts(table, layout))) {
      fields.unit_id = [...fields.advertiser_id, ...fields.unit_id];
    }

    const columns = mapValues(fields, (indexes) => indexes.map((column) => table.columns[column]));
    const locale = { dateOrder: options.dateOrder, decimal: options.decimal };
    const readDate = createDateReader(locale, options.daily);
    const file = { path, options, table, layout, locale, readDate, warnings: [] };
    if (nested) return { ...file, ...openNested(table, { ...layout, nested }, columns, timeZone) };

    const getters = buildGetters(table, layout, locale, readDate);
    if (options.date) getters.date ??= () => options.date;
    if (layout.kind === 'reports') getters.currency = buildCurrencyGetter(table, layout, options, getters.currency);
    return {
      ...file,
      columns,
      read: recordReader(schema, { timeZone, getters }),
      isOutdated: await findVersions(file),
    };
  } catch (error) {
    throw fileError(path, error, header);
  }
}
