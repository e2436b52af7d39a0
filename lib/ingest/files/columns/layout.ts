/** Decides what kind of records a table holds, and which column is which field. */
import { reportSchema } from '../../../../schemas/generated.ts';
import { UserError } from '../../../base/errors.ts';
import { type Mapping, parseMapping } from '../../../records/mapping.ts';
import type { FileKind } from '../../file-kind.ts';
import { AmbiguityError } from '../errors.ts';
import type { FileTable } from '../formats/table.ts';
import { Header } from './header.ts';
import {
  getOnlyColumn,
  hasRole,
  type MatchContext,
  matchColumn,
  matchPeriodEnd,
  matchPlatformColumn,
} from './match.ts';

export interface Layout extends Pick<FileKind, 'schema' | 'nested'> {
  /** The name of the kind of records. */
  kind: string;
  /** The columns of each field that the file has. Several columns are joined into one id. */
  fields: Record<string, number[]>;
  /** Whether these are reports under a platform's column names, rather than ours. */
  isExport: boolean;
  /** The platform that exported the file, if its columns show it. */
  platform?: string;
  /** Whether the units have only names, and no ids. */
  isByName: boolean;
  /** The column with the last day of a row's period. It is checked, but not stored. */
  periodEnd?: number;
  /** The column with a row's currency. It is checked, but not stored. */
  currency?: number;
}

export interface LayoutOptions {
  /** The user's FIELD=COLUMN pairs. */
  map?: string[];
  /** The day of every row, for a file that has no column for it. */
  date?: string;
}

export const listFieldNames = (kinds: FileKind[]): string[] =>
  kinds.flatMap(({ schema }) => schema.fields.map(({ name }) => name));

function readMapping(header: Header, pairs: string[], kinds: FileKind[]): Mapping {
  const mapping = parseMapping(pairs, (name) => header.indexOf(name) >= 0);
  const unknown = Object.keys(mapping).find((field) => !listFieldNames(kinds).includes(field));
  if (!unknown) return mapping;
  const reportFields = reportSchema.fields.map(({ name }) => name).join(', ');
  throw new UserError('usage', `--map: "${unknown}" is not a field. Reports have ${reportFields}.`);
}

function detectKind(kinds: FileKind[], hasField: (field: string) => boolean): FileKind {
  const name = (hasField('action') || hasField('target')) && !hasField('cost') ? 'actions' : 'reports';
  const kind =
    kinds.find(({ nested }) => nested && hasField(nested.marker)) ?? kinds.find((each) => each.name === name);
  if (!kind) throw new UserError('invalid', `it holds ${name}, which cannot be imported here`);
  return kind;
}

function findMappedColumn(header: Header, name: string): number {
  const column = header.indexOf(name);
  if (column < 0) throw new UserError('usage', `--map: it has no column "${name}", only ${header.describe()}.`);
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
    return new AmbiguityError({ problem, fixes }, 'invalid');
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
  return !header.keys[column].endsWith('id') && (isAlias('campaign_name') || isAlias('campaign_part'));
}

export function detectLayout(table: FileTable, kinds: FileKind[], options: LayoutOptions): Layout {
  const header = new Header(table);
  const mapping = readMapping(header, options.map ?? [], kinds);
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
    const mapped = mapping[name]?.filter(Boolean).map((column) => findMappedColumn(header, column));
    const columns = mapped ?? [matchColumn(context, name)].filter((column) => column !== undefined);
    const needsColumn = !('default' in field) && !nested && !(name === 'date' && options.date !== undefined);
    if (columns.length > 0) fields[name] = columns;
    else if (needsColumn) missing.push(name);
  }
  if (missing.length > 0) throw missingFieldsError(header, missing);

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

  // A manager account's report converts every cost into one currency, but still lists each account's own.
  const isConverted = /converted|umgerechnet/.test(header.keys[fields.cost?.[0]]);
  const currency = isConverted ? undefined : header.find('currency');
  const platform = isExport ? header.platform : undefined;
  return { kind, schema, nested, fields, isExport, platform, isByName, periodEnd, currency };
}
