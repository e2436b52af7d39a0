/** Decides which column is which field. */
import type { RecordSchema } from '../../schemas/avro.ts';
import { actionSchema, auctionLogSchema, reportSchema } from '../../schemas/generated.ts';
import { UserError } from '../errors.ts';
import { parseMapping } from '../records/mapping.ts';
import { isDate } from './dates.ts';
import { NAMES, PLATFORMS } from './names.ts';
import { isNothing, splitCurrency } from './numbers.ts';
import type { HeaderScore, Table } from './table.ts';

export const SCHEMAS = { reports: reportSchema, actions: actionSchema, auctions: auctionLogSchema };
export type Kind = keyof typeof SCHEMAS;

export interface Layout {
  kind: Kind;
  /** The columns of each field that the file has. Several are joined. */
  fields: Record<string, number[]>;
  /** It came from a platform, or at least does not use our names. */
  isExport: boolean;
  platform?: string;
  /** Its units are campaigns, known only by their names. */
  isByName?: boolean;
  /** Columns that are only checked: the last day of a row's period, and its currency. */
  periodEnd?: number;
  currency?: number;
}

export const keyOf = (name: string): string =>
  name
    .normalize('NFKD')
    .toLowerCase()
    .replace(/^(metrics|segments)\.|[^\p{L}\p{N}%]/gu, '');

const keysOf = (names: string): string[] => names.split('|').map(keyOf);
const fieldsOf = (schema: RecordSchema): string[] => schema.fields.map((field) => field.name);

/** For each role, its groups of keys. The role's own name belongs to the first. */
const KEYS = new Map<string, string[][]>();
for (const role of [...Object.values(SCHEMAS).flatMap(fieldsOf), ...Object.keys(NAMES)]) {
  const [best = role, ...others]: string[] = NAMES[role as keyof typeof NAMES] ?? [];
  KEYS.set(role, [`${role}|${best}`, ...others].map(keysOf));
}
const KNOWN = new Set([...KEYS.values()].flat(2));

const columnKey = (name: string): string => (KNOWN.has(keyOf(name)) ? keyOf(name) : keyOf(splitCurrency(name).name));

export function headerScore(pairs: string[]): HeaderScore {
  const mapped = new Set(
    pairs.flatMap((pair) => [pair.replace(/.*?=/, ''), ...pair.split(/[=+]/).slice(1)]).map(keyOf),
  );
  return (cells) => {
    const names = cells.filter(
      (cell): cell is string => typeof cell === 'string' && cell.length < 200 && !/\t|;.*;/.test(cell),
    );
    return new Set(names.filter((name) => mapped.has(keyOf(name)) || KNOWN.has(columnKey(name)))).size;
  };
}

const quoted = (names: string[]): string => names.map((name) => `"${name}"`).join(', ');
const listColumns = ({ columns }: Table): string =>
  `Its columns are ${quoted(columns.slice(0, 40).map((name) => name.slice(0, 60)))}${columns[40] ? ' and more' : ''}.`;

function mappedColumns(table: Table, pairs: string[]): Record<string, number[]> {
  const { columns } = table;
  const indexOf = (name: string): number =>
    columns.includes(name) ? columns.indexOf(name) : columns.findIndex((column) => keyOf(column) === keyOf(name));
  const found = (name: string): number => {
    if (indexOf(name) < 0) throw new UserError('usage', `--map: it has no column "${name}". ${listColumns(table)}`);
    return indexOf(name);
  };
  const mapping = parseMapping(pairs, (name) => indexOf(name) >= 0);
  const unknown = Object.keys(mapping).find((field) => !Object.values(SCHEMAS).flatMap(fieldsOf).includes(field));
  if (unknown) {
    throw new UserError(
      'usage',
      `--map: "${unknown}" is not a field. Reports have ${fieldsOf(reportSchema).join(', ')}.`,
    );
  }
  return Object.fromEntries(Object.entries(mapping).map(([field, names]) => [field, names.filter(Boolean).map(found)]));
}

/** Excel shows a long id as 1.20208E+17, and saves it so. Many campaigns then share one. */
export const isRoundedId = (cell: unknown): boolean => typeof cell === 'string' && /^\d([.,]\d+)?E\+\d\d$/i.test(cell);

/** `hasDay` says that the day is given from outside, so no column has to hold it. */
export function layoutOf(table: Table, pairs: string[], hasDay = false): Layout {
  const { columns, sample } = table;
  const keys = columns.map(columnKey);
  const mapped = mappedColumns(table, pairs);
  const cells = (column: number): unknown[] => sample.map((row) => table.cellOf(column)(row.value));
  const hasValues = (column: number): boolean => sample.length === 0 || !cells(column).every(isNothing);

  /** The columns of the best group of names that the file has any of, in the order of the names. */
  function matches(role: string, isFit: (column: number) => boolean = () => true): number[] {
    const found = (group: string[]): number[] =>
      [...new Set(group)].flatMap((key) =>
        keys.flatMap((each, column) => (each === key && isFit(column) ? column : [])),
      );
    return (
      KEYS.get(role)
        ?.map(found)
        .find((group) => group.length > 0) ?? []
    );
  }
  const has = (role: string): boolean => role in mapped || matches(role).length > 0;
  const kind = has('candidates')
    ? 'auctions'
    : (has('action') || has('target')) && !has('cost')
      ? 'actions'
      : 'reports';
  const isOwn = (field: string): boolean => keys.includes(keyOf(field));
  const isExport = kind === 'reports' && !isOwn('unit_id');

  /** A field that we cannot do without is never picked from columns that disagree. */
  function only(field: string, candidates: number[]): number[] {
    const own = candidates.filter((column) => keys[column] === keyOf(field));
    const rivals = isExport || own.length === 0 ? candidates : own;
    if (new Set(rivals.map((column) => cells(column).join())).size <= 1) return rivals.slice(0, 1);
    const names = rivals.map((column) => columns[column]);
    const cure = new Set(names).size === 1 ? 'Rename one.' : `Choose one: --map "${field}=${names[0]}"`;
    throw new UserError('ambiguous', `more than one column could be the ${field}: ${quoted(names)}. ${cure}`);
  }

  const fields: Record<string, number[]> = {};
  const choose = (field: string, ...choices: (() => number[])[]): void => {
    fields[field] =
      mapped[field] ?? choices.reduce((found, next) => (found.length > 0 ? found : next()), [] as number[]);
  };
  const best = (role: string, isFit?: (column: number) => boolean) => (): number[] => matches(role, isFit).slice(0, 1);
  for (const field of fieldsOf(SCHEMAS[kind])) choose(field, best(field));
  if (kind === 'auctions') return { kind, fields: present(fields), isExport };

  const isId = (column: number): boolean => hasValues(column) && !cells(column).some(isRoundedId);
  choose('unit_id', best('unit_id'), best('campaign_id', isId), best('campaign_name'), best('part', isId));
  choose(
    'advertiser_id',
    best('advertiser_id', isExport ? isId : undefined),
    isExport ? best('advertiser_name') : () => [],
  );
  const layout: Layout = { kind, fields, isExport, currency: matches('currency')[0] };
  if (kind === 'reports') {
    const holdsDates = (column: number): boolean => cells(column).some(isDate);
    choose(
      'date',
      () => only('date', matches('date', holdsDates)),
      best('period_start'),
      best('date', (column) => sample.length === 0 || ['date', 'day'].includes(keys[column])),
    );
    choose('cost', () => only('cost', matches('cost')));
    const isRole = (field: string, role: string): boolean => matches(role).includes(fields[field][0]);
    const isCampaign =
      fields.unit_id.length === 1 && (isRole('unit_id', 'campaign_id') || isRole('unit_id', 'campaign_name'));
    layout.isByName = isCampaign && isRole('unit_id', 'campaign_name');
    if (isCampaign) choose('unit_name', best('unit_name'), best('campaign_name'));
    if (isCampaign ? !has('part') : isRole('unit_id', 'part')) choose('end_date', best('end_date'), best('row_ends'));
    if (isRole('date', 'period_start')) layout.periodEnd = matches('period_end')[0];
    // Beside the start of a row's period, "End date" is that period's end and not the campaign's.
    if (isRole('date', 'start_date') && !mapped.end_date) layout.periodEnd = fields.end_date.pop();
    const platform = Object.entries(PLATFORMS).find(([, names]) => keysOf(names).some((key) => keys.includes(key)));
    if (isExport) layout.platform = platform?.[0];
    // What a platform calls "Source" is not an account.
    if (layout.platform) choose('source');
  }

  const required = SCHEMAS[kind].fields.filter((field) => !('default' in field)).map((field) => field.name);
  const missing = required.filter((field) => fields[field].length === 0 && !(field === 'date' && hasDay));
  if (missing.includes('date') && !missing.includes('cost')) throw noDays(table, matches('long_period')[0]);
  if (missing.length > 0) {
    const cure = missing.map((field) => `--map ${field}=COLUMN`).join(' ');
    throw new UserError(
      'invalid',
      `no column holds the ${missing.join(' or ')}. Name it: ${cure}. ${listColumns(table)}`,
    );
  }
  return { ...layout, fields: present(fields) };
}

const present = (fields: Record<string, number[]>): Record<string, number[]> =>
  Object.fromEntries(Object.entries(fields).filter(([, columns]) => columns.length > 0));

function noDays(table: Table, longPeriod?: number): UserError {
  const rows = longPeriod === undefined ? 'totals for a whole period' : `by "${table.columns[longPeriod]}"`;
  return new UserError(
    'ambiguous',
    `it has no day column, so its rows are ${rows}. Export it again by day (Google Ads: Segment > Time > Day; Meta: ` +
      'Breakdown > By time > Day). If a column does hold the day, name it with --map date=COLUMN; if the whole file is ' +
      `one day, give --date YYYY-MM-DD. ${listColumns(table)}`,
  );
}
