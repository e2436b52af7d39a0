/** Decides what kind of records a table holds, and which column is which field. */
import { reportSchema } from '../../../../schemas/generated.ts';
import { UserError } from '../../../base/errors.ts';
import { type Mapping, parseMapping } from '../../../records/mapping.ts';
import { type ReadingRules, splitDivisor, splitTranslation } from '../../../records/profile.ts';
import type { FileKind } from '../../file-kind.ts';
import { isMissing, parseAmount } from '../cells/numbers.ts';
import { AmbiguityError } from '../errors.ts';
import type { FileTable } from '../formats/table.ts';
import { Header } from './header.ts';
import {
  areUnitsAccounts,
  getOnlyColumn,
  hasOneRowADay,
  hasRole,
  type MatchContext,
  matchColumn,
  matchPeriodEnd,
  matchPlatformColumn,
} from './match.ts';
import { refuseCents, refuseOtherCurrencyPairs, refuseUnreadCurrencies } from './money-checks.ts';

export interface Layout extends Pick<FileKind, 'schema' | 'nested'> {
  /** The name of the kind of records. */
  kind: string;
  /** The columns of each field that the file has. Several are joined into one id, and a unit with none is the whole account. */
  fields: Record<string, number[]>;
  /** Whether these are reports under a platform's column names, rather than ours. */
  isExport: boolean;
  /** The platform that exported the file, if its columns show it. */
  platform?: string;
  /** Whether the units have only names, and no ids. */
  isByName: boolean;
  /** Whether a unit's name is unique only within its account. */
  needsAccount: boolean;
  /** The column with the last day of a row's period. It is checked, but not stored. */
  periodEnd?: number;
  /** Whether the day's column is the start of a period whose end no column gives. */
  hasOpenPeriod: boolean;
  /** The columns that split a unit into ads or keywords. */
  parts: number[];
  /** The currency in the name of the cost's column. */
  costCurrency?: string;
  /** The name of each of the columns in `fields.signals`. */
  signals: string[];
  /** The user's rules and those of the file's profiles. */
  translate: string[];
  divide: string[];
  /** Rows with one of these values are not data. */
  exclude: { column: number; value: string }[];
  /** Set if the file may hold several versions of a row. */
  versions?: { column: number; key?: number[] };
}

export interface LayoutOptions extends ReadingRules {
  /** The day of every row, for a file that has no column for it. */
  date?: string;
  reportingCurrency?: string | null;
}

export const listFieldNames = (kinds: FileKind[]): string[] =>
  kinds.flatMap(({ schema }) => schema.fields.map(({ name }) => name));

function readMapping(
  header: Header,
  { map = [], translate = [], divide = [] }: LayoutOptions,
  kinds: FileKind[],
): Mapping {
  const mapping = parseMapping(map, (name) => header.indexOf(name) >= 0);
  const ruleFields = [...translate.map(splitTranslation), ...divide.map(splitDivisor)].flatMap(
    ({ field }) => field ?? [],
  );
  const unknown = [...Object.keys(mapping), ...ruleFields].find((field) => !listFieldNames(kinds).includes(field));
  if (!unknown) return mapping;
  const reportFields = reportSchema.fields.map(({ name }) => name).join(', ');
  throw new UserError('usage', `"${unknown}" is not a field. Reports have ${reportFields}.`);
}

/** Takes for each field the first of the profiles' pairs whose columns the file has. */
function readProfileMapping(header: Header): Mapping {
  const pairs = header.profiles.flatMap(({ map = [] }) => map).flatMap((pair) => Object.entries(parseMapping([pair])));
  return Object.fromEntries(pairs.filter(([, names]) => names.every((name) => header.indexOf(name) >= 0)).reverse());
}

function detectKindName(hasField: (field: string) => boolean): string {
  if (hasField('cost')) return 'reports';
  if (hasField('action') || hasField('target')) return 'actions';
  return hasField('rate') && !hasField('unit_id') && !hasField('campaign_id') ? 'rates' : 'reports';
}

function detectKind(kinds: FileKind[], hasField: (field: string) => boolean): FileKind {
  const name = detectKindName(hasField);
  const kind =
    kinds.find(({ nested }) => nested && hasField(nested.marker)) ?? kinds.find((each) => each.name === name);
  if (!kind) throw new UserError('invalid', `it holds ${name}, which cannot be imported here`);
  return kind;
}

function findNamedColumn(header: Header, name: string): number {
  const column = header.indexOf(name);
  if (column < 0) throw new UserError('usage', `it has no column "${name}", only ${header.describe()}.`);
  return column;
}

function missingFieldsError(header: Header, missing: string[]): UserError {
  const columns = `Its columns are ${header.describe()}.`;
  if (!missing.includes('date') || missing.includes('cost')) {
    const problem = `no column holds the ${missing.join(' or ')}. ${columns}`;
    const fixes = missing.map((field) => ({
      option: 'map' as const,
      value: `${field}=COLUMN`,
      condition: `To name the ${field}`,
    }));
    const whole = { option: 'map' as const, value: 'unit_id=', condition: 'If the whole file is one unit' };
    return new AmbiguityError({ problem, fixes: missing.join() === 'unit_id' ? [...fixes, whole] : fixes }, 'invalid');
  }
  const periods = header.findAll('long_period');
  const rows = periods.length > 0 ? `by ${header.describe(periods)}, not daily` : 'totals for a whole period';
  return new AmbiguityError({
    problem:
      `it has no day column, so its rows are ${rows}. Export it again by day (Google Ads: Segment > Time > Day; ` +
      `Meta: Breakdown > By time > Day). ${columns}`,
    fixes: [
      { option: 'map', value: 'date=COLUMN', condition: 'If a column does hold the day' },
      { option: 'date', value: 'YYYY-MM-DD', condition: 'If the whole file is one day' },
    ],
  });
}

function isUnitName(header: Header, column: number): boolean {
  const isAlias = (role: string): boolean => header.find(role, (each) => each === column) !== undefined;
  return !header.keys[column].endsWith('id') && ['campaign_name', 'campaign_part', 'advertiser_name'].some(isAlias);
}

type Rules = Pick<Layout, 'translate' | 'divide' | 'exclude' | 'versions'>;

/** A profile's words for a field do not apply once the user has taken that field from another column. */
function combineRules({ header, fields }: MatchContext, options: LayoutOptions, userMapping: Mapping): Rules {
  const { profiles } = header;
  const translations = profiles.flatMap(({ translate = [] }) => translate);
  const costs = fields.cost ? header.sample(fields.cost[0]).filter((cell) => !isMissing(cell)) : [];
  const hasFractions = costs
    .map((cell) => parseAmount(String(cell)))
    .some(({ point, comma }) => !Number.isInteger(point) && !Number.isInteger(comma) && (point ?? comma));
  const exclusions = profiles.flatMap(({ exclude = [] }) => exclude).map((pair) => pair.split('='));
  const versionColumn = options.versionColumn ?? profiles.find((profile) => profile.versionColumn)?.versionColumn;
  const key = options.rowKey?.map((name) => findNamedColumn(header, name));
  return {
    translate: [
      ...(options.translate ?? []),
      ...translations.filter((rule) => !userMapping[splitTranslation(rule).field]),
    ],
    divide: options.divide ?? (hasFractions ? [] : profiles.flatMap(({ divide = [] }) => divide)),
    exclude: exclusions
      .map(([name, value]) => ({ column: header.indexOf(name), value }))
      .filter(({ column }) => column >= 0),
    versions: versionColumn && fields.cost ? { column: findNamedColumn(header, versionColumn), key } : undefined,
  };
}

export function detectLayout(table: FileTable, kinds: FileKind[], options: LayoutOptions): Layout {
  const header = new Header(table);
  const userMapping = readMapping(header, options, kinds);
  const profileMapping = header.find('unit_id') === undefined ? readProfileMapping(header) : {};
  const mapping = { ...profileMapping, ...userMapping };
  const isMapped = (field: string): boolean => mapping[field]?.every((name) => header.indexOf(name) >= 0);
  const {
    name: kind,
    schema,
    nested,
  } = detectKind(kinds, (field) => isMapped(field) || header.find(field) !== undefined);
  const isExport = kind === 'reports' && header.find('unit_id') === undefined;

  const fields: Layout['fields'] = {};
  const context: MatchContext = { header, isExport, fields };
  const missing: string[] = [];
  for (const field of schema.fields) {
    const { name } = field;
    const mapped = mapping[name]?.filter(Boolean).map((column) => findNamedColumn(header, column));
    const columns = mapped ?? [matchColumn(context, name)].filter((column) => column !== undefined);
    const needsColumn = !('default' in field) && !nested && !(name === 'date' && options.date !== undefined);
    const isWholeAccount = name === 'unit_id' && isExport && (mapped || (header.platform && hasOneRowADay(context)));
    if (columns.length > 0 || isWholeAccount) fields[name] = columns;
    else if (needsColumn) missing.push(name);
  }
  if (missing.length > 0) throw missingFieldsError(header, missing);

  const costCurrency = fields.cost && header.findCurrency(fields.cost[0]);
  const isCurrencySettled = fields.currency || mapping.currency || costCurrency || options.currency;
  if (kind === 'reports' && !isCurrencySettled) refuseUnreadCurrencies(context);
  if (kind === 'reports' && !options.divide) refuseCents(table.columns[fields.cost[0]]);
  if (kind === 'rates') refuseOtherCurrencyPairs(context, options.reportingCurrency);

  let periodEnd = hasRole(context, 'date', 'period_start') ? matchPeriodEnd(header, fields.date[0]) : undefined;
  // When "Start date" is the row's day, "End date" is the end of the row's period and not of the campaign.
  if (hasRole(context, 'date', 'start_date') && !mapping.end_date) {
    periodEnd = getOnlyColumn(context, 'end_date');
    delete fields.end_date;
  }

  // Two platforms may each have a campaign called "Brand", so each platform of a blended file becomes a source.
  const isByName = isExport && fields.unit_id.every((column) => isUnitName(header, column));
  const platformColumn = isByName && !mapping.source ? matchPlatformColumn(header) : undefined;
  if (platformColumn !== undefined) fields.source ??= [platformColumn];

  // Two accounts may each have a campaign called "Brand", but an account needs no prefix.
  const needsAccount = isByName && fields.unit_id.length > 0 && !areUnitsAccounts(context);
  const signals = kind === 'reports' ? (options.signals ?? []) : [];
  if (signals.length > 0) fields.signals = signals.map((name) => findNamedColumn(header, name));

  return {
    kind,
    schema,
    nested,
    fields,
    isExport,
    platform: isExport || profileMapping.action ? header.platform : undefined,
    isByName,
    needsAccount,
    periodEnd,
    hasOpenPeriod: periodEnd === undefined && hasRole(context, 'date', 'period_start'),
    parts: [header.find('campaign_part'), header.find('keyword')].filter(
      (column) => column !== undefined && !fields.unit_id?.includes(column) && !header.sample(column).every(isMissing),
    ) as number[],
    costCurrency,
    signals,
    ...combineRules(context, options, userMapping),
  };
}
