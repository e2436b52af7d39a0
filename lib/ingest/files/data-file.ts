/** A file whose format and columns are understood, with the function that makes a record of a row. */
import { auctionReader } from '../../auction/logs/validate.ts';
import { UserError } from '../../base/errors.ts';
import type { Mapping } from '../../records/mapping.ts';
import { recordReader } from '../../records/reader.ts';
import { isObject } from '../../records/values.ts';
import { headerScore, SCHEMAS } from './header.ts';
import { type Layout, layoutOf } from './layout.ts';
import { isTotalLabel } from './not-data.ts';
import { isNothing } from './numbers.ts';
import { fileError, openTable } from './open.ts';
import { type Spelling, spelledGetters } from './spelling.ts';
import type { Table } from './table.ts';

export interface FileOptions extends Spelling {
  /** FIELD=COLUMN pairs. */
  map?: string[];
  /** The day of every row, for a file that does not say. */
  date?: string;
  /** Takes only the rows in this currency. */
  currency?: string;
  sheet?: string;
  encoding?: string;
}

export interface DataFile {
  path: string;
  options: FileOptions;
  table: Table;
  layout: Layout;
  /** The names of each field's columns. */
  columns: Mapping;
  warnings: Set<string>;
  /** Throws a UserError for a bad row, or a Doubt. */
  read(value: unknown): unknown;
  /** Respells a cell as ISO 8601. */
  date(cell: unknown): unknown;
}

async function hasSeveralAccounts(table: Table, { fields }: Layout): Promise<boolean> {
  const getters = [fields.advertiser_id[0], fields.unit_id[0]].map(table.cellOf);
  const accounts = new Set<unknown>();
  for await (const rows of table.rows()) {
    for (const { value, fault } of rows) {
      const cells = getters.map((get) => get(value));
      if (!fault && !cells.some(isNothing) && !cells.some(isTotalLabel)) accounts.add(cells[0]);
    }
    if (accounts.size > 1) return true;
  }
  return false;
}

/** For logs whose keys are in another letter case. The user's features keep their own names. */
function lowerKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(lowerKeys);
  if (!isObject(value) || value instanceof Date) return value;
  const lower = ([key, child]: [string, unknown]): [string, unknown] => [
    key.toLowerCase(),
    /^user$/i.test(key) ? child : lowerKeys(child),
  ];
  return Object.fromEntries(Object.entries(value).map(lower));
}

/** Logs are nested, so they are read whole and not by their cells. */
function asLogs({ table, columns }: Omit<DataFile, 'read'>, timeZone: string): Pick<DataFile, 'columns' | 'read'> {
  if (Array.isArray(table.sample[0]?.value))
    throw new UserError('invalid', 'auction logs come as JSON Lines or Parquet');
  const named = Object.entries(columns);
  const mapping = Object.fromEntries(named.filter(([field, [name]]) => field !== name.toLowerCase()));
  const read = auctionReader(SCHEMAS.auctions, { timeZone, mapping });
  const isOtherCase = named.some(([field, [name]]) => field !== name && field === name.toLowerCase());
  // An object, such as `user`, shows only as the paths in it.
  const tops = new Set(table.columns.map((path) => path.toLowerCase().split('.')[0]));
  const objects = SCHEMAS.auctions.fields.filter(({ name }) => tops.has(name) && !columns[name]);
  return {
    columns: { ...columns, ...Object.fromEntries(objects.map(({ name }) => [name, [name]])) },
    read: isOtherCase ? (value) => read(lowerKeys(value)) : read,
  };
}

async function understand(path: string, options: FileOptions, timeZone: string): Promise<DataFile> {
  const { map = [], date: givenDate } = options;
  const layOut = (table: Table): Layout => layoutOf(table, map, givenDate !== undefined);
  const warnings = new Set<string>();
  const onGuess = (warning: string): unknown => warnings.add(warning);
  const table = await openTable(path, { ...options, onGuess, scoreOf: headerScore(map), check: layOut });
  const layout = layOut(table);
  const { kind, fields } = layout;
  // Two accounts may each have a campaign called "Brand", so in a file of several a name alone is no id.
  if (layout.isByName && fields.advertiser_id && (await hasSeveralAccounts(table, layout))) {
    fields.unit_id = [...fields.advertiser_id, ...fields.unit_id];
  }
  const named = Object.entries(fields).map(([field, at]) => [field, at.map((each) => table.columns[each])]);
  const { getters, date } = spelledGetters(table, layout, { ...options });
  const file = { path, options, table, layout, columns: Object.fromEntries(named), warnings, date };
  if (kind === 'auctions') return { ...file, ...asLogs(file, timeZone) };
  if (givenDate) getters.date ??= () => givenDate;
  return { ...file, read: recordReader(SCHEMAS[kind], { timeZone, getters }) };
}

export const openDataFile: typeof understand = (path, ...rest) =>
  understand(path, ...rest).catch((error) => Promise.reject(fileError(path, error)));
