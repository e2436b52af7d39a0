/** Decides what kind of records a table holds, and which column is which field. */
import { UserError } from '../../base/errors.ts';
import { isDate } from './dates.ts';
import { Header, type Kind, keyOf, SCHEMAS } from './header.ts';
import { BRANDS } from './names.ts';
import { isNothing, isRoundedId } from './numbers.ts';
import type { Table } from './table.ts';

export interface Layout {
  kind: Kind;
  /** The columns of each field that the file has. Several are joined. */
  fields: Record<string, number[]>;
  /** Reports that do not use our names. */
  isExport: boolean;
  platform?: string;
  /** Its units are known only by their names. */
  isByName: boolean;
  /** Columns that are only checked: the last day of a row's period, and its currency. */
  periodEnd?: number;
  currency?: number;
}

function kindOf(has: (field: string) => boolean): Kind {
  if (has('candidates')) return 'auctions';
  return (has('action') || has('target')) && !has('cost') ? 'actions' : 'reports';
}

/** The date and the cost are never picked from columns that disagree. Among our own names, others do not compete. */
function sole(header: Header, field: string, candidates: number[], isExport: boolean): number | undefined {
  const own = candidates.filter((column) => header.keys[column] === keyOf(field));
  const rivals = isExport || own.length === 0 ? candidates : own;
  if (rivals.length < 2 || new Set(rivals.map((column) => header.sample(column).join())).size === 1) return rivals[0];
  const cure = `Choose one with --map ${field}=COLUMN.`;
  throw new UserError('ambiguous', `more than one column could be the ${field}: ${header.list(rivals)}. ${cure}`);
}

/** The fields that take more than a look at the names. `chosen` gives the column of an earlier field. */
function rulesFor(
  header: Header,
  isExport: boolean,
  chosen: (field: string) => number | undefined,
): Record<string, () => number | undefined> {
  const isId = (column: number): boolean =>
    !header.sample(column).every(isNothing) && !header.sample(column).some(isRoundedId);
  const unitIs = (role: string): boolean => header.all(role).includes(chosen('unit_id') ?? -1);
  const isCampaign = (): boolean => unitIs('campaign_id') || unitIs('campaign_name');
  // "Tag" and "Data" are also English, so a column's cells must look like dates, unless nothing else does.
  const dated = (): number[] => header.all('date', (column) => header.sample(column).some(isDate));
  const isPlainlyDate = (column: number): boolean => ['date', 'day'].includes(header.keys[column]);
  const endsLater = (column: number): boolean =>
    header.sample(column).join() !== header.sample(chosen('date') ?? column).join();
  return {
    date: () =>
      sole(header, 'date', dated(), isExport) ?? header.best('period_start') ?? header.best('date', isPlainlyDate),
    cost: () => sole(header, 'cost', header.all('cost'), isExport),
    unit_id: () =>
      header.best('unit_id') ??
      header.best('campaign_id', isId) ??
      header.best('campaign_name') ??
      header.best('part', isId),
    unit_name: () => header.best('unit_name') ?? (isCampaign() ? header.best('campaign_name') : undefined),
    advertiser_id: () =>
      isExport ? (header.best('advertiser_id', isId) ?? header.best('advertiser_name')) : header.best('advertiser_id'),
    end_date() {
      if (!isExport) return header.best('end_date');
      const rowsAreUnits = isCampaign() ? header.best('part') === undefined : unitIs('part');
      return header.best('end_date', endsLater) ?? (rowsAreUnits ? header.best('row_ends') : undefined);
    },
    // What a platform calls "Source" is not an account.
    source: () => (isExport && header.platform() ? undefined : header.best('source')),
  };
}

/** A "Platform" may also be iOS, or Instagram in Meta's own report. Those are parts of a campaign, and add up. */
function namesPlatforms(header: Header, column: number): boolean {
  const cells = [...new Set(header.sample(column))]
    .filter((cell) => !isNothing(cell))
    .map((cell) => keyOf(String(cell)));
  const brands = BRANDS.split(/\s+/).filter((brand) => cells.some((cell) => cell.match(brand)));
  return brands.length > (cells.length === 1 && !header.platform() ? 0 : 1);
}

function missingError(header: Header, missing: string[]): UserError {
  const columns = `Its columns are ${header.list()}.`;
  if (!missing.includes('date') || missing.includes('cost')) {
    const cure = missing.map((field) => `--map ${field}=COLUMN`).join(' ');
    return new UserError('invalid', `no column holds the ${missing.join(' or ')}. Name it: ${cure}. ${columns}`);
  }
  const period = header.all('long_period');
  const rows = period.length > 0 ? `by ${header.list(period)}, not daily` : 'totals for a whole period';
  return new UserError(
    'ambiguous',
    `it has no day column, so its rows are ${rows}. Export it again by day (Google Ads: Segment > Time > Day; Meta: ` +
      'Breakdown > By time > Day). If a column does hold the day, name it with --map date=COLUMN; if the whole file ' +
      `is one day, give --date YYYY-MM-DD. ${columns}`,
  );
}

/** `hasDay` says that the day is given from outside, so no column has to hold it. */
export function layoutOf(table: Table, pairs: string[], hasDay: boolean): Layout {
  const header = new Header(table);
  const mapping = header.mapping(pairs);
  const isMapped = (field: string): boolean => mapping[field]?.every((name) => header.indexOf(name) >= 0);
  const kind = kindOf((field) => isMapped(field) || header.best(field) !== undefined);
  const isExport = kind === 'reports' && header.best('unit_id') === undefined;

  const fields: Record<string, number[]> = {};
  const chosen = (field: string): number | undefined => (fields[field]?.length === 1 ? fields[field][0] : undefined);
  const rules = rulesFor(header, isExport, chosen);
  const mappedColumn = (name: string): number => {
    if (header.indexOf(name) >= 0) return header.indexOf(name);
    throw new UserError('usage', `--map: it has no column "${name}", only ${header.list()}.`);
  };
  const missing: string[] = [];
  for (const field of SCHEMAS[kind].fields) {
    const { name } = field;
    const columns =
      mapping[name]?.filter(Boolean).map(mappedColumn) ?? [(rules[name] ?? (() => header.best(name)))() ?? []].flat();
    if (columns.length > 0) fields[name] = columns;
    else if (!('default' in field) && kind !== 'auctions' && !(name === 'date' && hasDay)) missing.push(name);
  }
  if (missing.length > 0) throw missingError(header, missing);

  const is = (field: string, role: string): boolean => header.all(role).includes(chosen(field) ?? -1);
  // Whatever it is called, the end of a period follows its start.
  const next = (): number | undefined =>
    [fields.date[0] + 1].find((column) => column < header.keys.length && header.sample(column).some(isDate));
  let periodEnd = is('date', 'period_start') ? (header.best('period_end') ?? next()) : undefined;
  // Beside the start of a row's period, "End date" is that period's end and not the campaign's.
  if (is('date', 'start_date') && !mapping.end_date) {
    periodEnd = chosen('end_date');
    delete fields.end_date;
  }
  const platform = isExport ? header.platform() : undefined;
  const isName = (column: number): boolean =>
    !header.keys[column].endsWith('id') &&
    ['campaign_name', 'part'].some((role) => header.best(role, (each) => each === column) !== undefined);
  const isByName = isExport && fields.unit_id.every(isName);
  // Two platforms may each have a campaign called "Brand".
  const blend = isByName && !mapping.source ? header.best('platform', (at) => namesPlatforms(header, at)) : undefined;
  if (blend !== undefined) fields.source ??= [blend];
  // A manager account's report gives each account's own currency beside the cost that it converted into one.
  const currency = /converted|umgerechnet/.test(header.keys[fields.cost?.[0]]) ? undefined : header.best('currency');
  return { kind, fields, isExport, platform, isByName, periodEnd, currency };
}
