/** Chooses the column for a field that the user has not mapped. For most fields its name is enough. */
import { isDate } from '../cells/dates.ts';
import { hasRoundedIds, isMissing } from '../cells/numbers.ts';
import { AmbiguityError } from '../errors.ts';
import { PLATFORM_PATTERNS } from './aliases.ts';
import { type Header, normalizeName } from './header.ts';

export interface MatchContext {
  header: Header;
  isExport: boolean;
  /** The columns of the fields that have been matched so far. */
  fields: Record<string, number[]>;
}

/** Returns a field's column, unless it has none or joins several. */
export function getOnlyColumn({ fields }: MatchContext, field: string): number | undefined {
  return fields[field]?.length === 1 ? fields[field][0] : undefined;
}

/** Whether the column that was matched to a field has this role. */
export function hasRole(context: MatchContext, field: string, role: string): boolean {
  return context.header.findAll(role).includes(getOnlyColumn(context, field) ?? -1);
}

const haveSameCells = (header: Header, a: number, b: number): boolean =>
  header.sample(a).join() === header.sample(b).join();

/** The date and the cost are never guessed from columns that disagree. In our own format, the field's own name wins. */
function chooseUnambiguous({ header, isExport }: MatchContext, field: string, columns: number[]): number | undefined {
  const exact = columns.filter((column) => header.keys[column] === normalizeName(field));
  const candidates = isExport || exact.length === 0 ? columns : exact;
  if (candidates.every((column) => haveSameCells(header, column, candidates[0]))) return candidates[0];
  throw new AmbiguityError({
    problem: `more than one column could be the ${field}: ${header.describe(candidates)}.`,
    fixes: [{ option: 'map', value: `${field}=COLUMN` }],
  });
}

/** "Tag" and "Data" mean the day in German and Italian but not in English, so the cells must look like dates too. */
function matchDate(context: MatchContext): number | undefined {
  const { header } = context;
  const withDates = header.findAll('date', (column) => header.sample(column).some(isDate));
  return (
    chooseUnambiguous(context, 'date', withDates) ??
    header.find('period_start') ??
    header.find('date', (column) => ['date', 'day'].includes(header.keys[column]))
  );
}

/** A column of ids is of no use if it is empty, or if a spreadsheet has rounded it. */
function findIds(header: Header, role: string): number | undefined {
  return header.find(
    role,
    (column) => !header.sample(column).every(isMissing) && !hasRoundedIds(header.sample(column)),
  );
}

function areUnitsCampaigns(context: MatchContext): boolean {
  return hasRole(context, 'unit_id', 'campaign_id') || hasRole(context, 'unit_id', 'campaign_name');
}

function refuseRoundedIds(header: Header, column: number): number {
  if (!hasRoundedIds(header.sample(column))) return column;
  throw new AmbiguityError({
    problem: `a spreadsheet has rounded the ids in ${header.describe([column])}. Use the file as it was exported.`,
    fixes: [{ option: 'map', value: 'unit_id=COLUMN', condition: 'If you know a column that tells the units apart' }],
  });
}

/** The unit is the campaign. In a file that names none it is the ad group or the ad, or else the account. */
function matchUnit(context: MatchContext): number | undefined {
  const { header } = context;
  const hasCells = (column: number): boolean =>
    header.sample(column).length === 0 || !header.sample(column).every(isMissing);
  const own = header.find('unit_id');
  if (own !== undefined) return refuseRoundedIds(header, own);
  const campaign = findIds(header, 'campaign_id') ?? header.find('campaign_name', hasCells);
  const unit =
    campaign ?? (header.find('campaign_id', hasCells) === undefined ? findIds(header, 'campaign_part') : undefined);
  if (unit !== undefined) return unit;
  const unusable = header.find('campaign_id', hasCells) ?? header.find('campaign_part', hasCells);
  if (unusable !== undefined) return refuseRoundedIds(header, unusable);
  const account = context.isExport ? (findIds(header, 'advertiser_id') ?? header.find('advertiser_name')) : undefined;
  // In a layout that we do not know, an account's several rows for a day may be units that we failed to recognise.
  return account !== undefined && (header.platform || hasOneRowADay(context, account)) ? account : undefined;
}

/** Whether no day occurs twice in the first rows, or twice for one value of `column`. */
export function hasOneRowADay({ header, fields }: MatchContext, column?: number): boolean {
  const days = fields.date ? header.sample(fields.date[0]) : [];
  const values = column === undefined ? [] : header.sample(column);
  return days.length > 0 && new Set(days.map((day, row) => `${day} ${values[row]}`)).size === days.length;
}

export function areUnitsAccounts(context: MatchContext): boolean {
  return hasRole(context, 'unit_id', 'advertiser_id') || hasRole(context, 'unit_id', 'advertiser_name');
}

function matchUnitName(context: MatchContext): number | undefined {
  if (areUnitsAccounts(context)) return context.header.find('advertiser_name');
  return areUnitsCampaigns(context) ? context.header.find('campaign_name') : undefined;
}

/** The cost's column may state its own currency. The "Currency" column is then about some other amount. */
function matchCurrency(context: MatchContext): number | undefined {
  const { header } = context;
  if (hasRole(context, 'cost', 'converted_cost')) return header.find('converted_currency');
  const cost = getOnlyColumn(context, 'cost');
  return cost !== undefined && /^[a-z]{3}$/i.test(header.findCurrency(cost) ?? '')
    ? undefined
    : header.find('currency');
}

/** A report has one currency, so sales are left out unless they are in that of the cost. */
function matchSales(context: MatchContext, field: string): number | undefined {
  const { header } = context;
  const cost = getOnlyColumn(context, 'cost');
  const isConverted = hasRole(context, 'cost', 'converted_cost');
  if (cost === undefined) return undefined;
  const converted = isConverted && field === 'revenue' ? header.find('converted_revenue') : undefined;

  function describeCurrencies(column: number, currencyColumn = header.find('currency')): string[] {
    const stated = header.findCurrency(column);
    const cells = stated || currencyColumn === undefined ? [stated] : header.sample(currencyColumn);
    return cells.filter((cell) => !isMissing(cell)).map((cell) => String(cell).toUpperCase());
  }
  const costCurrencies = describeCurrencies(cost, isConverted ? header.find('converted_currency') : undefined);
  const isInCostCurrency = (column: number): boolean => {
    const isPlain = !isConverted && !header.findCurrency(cost) && !header.findCurrency(column);
    const codes = [...costCurrencies, ...describeCurrencies(column)].filter((code) => /^[A-Z]{3}$/.test(code));
    return isPlain || new Set(codes).size <= 1;
  };
  return converted ?? header.find(field, isInCostCurrency);
}

function matchEndDateInExport(context: MatchContext): number | undefined {
  const { header } = context;
  // An "End date" that repeats the row's day is the end of the row's period, and not a planned end.
  const date = getOnlyColumn(context, 'date');
  const plannedEnd = header.find('end_date', (column) => date !== undefined && !haveSameCells(header, column, date));
  const rowsAreUnits = areUnitsCampaigns(context)
    ? header.find('campaign_part') === undefined
    : hasRole(context, 'unit_id', 'campaign_part');
  return plannedEnd ?? (rowsAreUnits ? header.find('row_ends') : undefined);
}

export function matchColumn(context: MatchContext, field: string): number | undefined {
  const { header, isExport } = context;
  switch (field) {
    case 'date':
      return matchDate(context);
    case 'cost':
      return (
        (header.find('converted_currency') === undefined ? undefined : header.find('converted_cost')) ??
        chooseUnambiguous(context, field, header.findAll(field))
      );
    case 'revenue':
    case 'gmv':
      return matchSales(context, field);
    case 'currency':
      return matchCurrency(context);
    case 'signals':
      return undefined;
    case 'unit_id':
      return matchUnit(context);
    case 'unit_name':
      return header.find(field) ?? matchUnitName(context);
    case 'advertiser_id':
      return isExport ? (findIds(header, field) ?? header.find('advertiser_name')) : header.find(field);
    case 'end_date':
      return isExport ? matchEndDateInExport(context) : header.find(field);
    case 'source':
      // What a platform calls "Source" is a source of traffic, and not an account.
      return isExport && header.platform ? undefined : header.find(field);
    default:
      return header.find(field);
  }
}

/**
 * Finds the column that names each row's ad platform in a file that blends several. A "Platform" column may also hold
 * iOS, or Facebook and Instagram in Meta's own report. Those are parts of one campaign, and must be added up.
 */
export function matchPlatformColumn(header: Header): number | undefined {
  return header.find('platform', (column) => {
    const cells = [...new Set(header.sample(column))].filter((cell) => !isMissing(cell));
    const names = cells.map((cell) => normalizeName(String(cell)));
    const platforms = Object.values(PLATFORM_PATTERNS).filter((pattern) => names.some((name) => pattern.test(name)));
    const minPlatforms = names.length === 1 && !header.platform ? 1 : 2;
    return platforms.length >= minPlatforms;
  });
}

/** Finds the end of each row's period. Whatever it is called, it directly follows the period's start. */
export function matchPeriodEnd(header: Header, periodStart: number): number | undefined {
  const next = periodStart + 1;
  const nextHoldsDates = next < header.keys.length && header.sample(next).some(isDate);
  return header.find('period_end') ?? (nextHoldsDates ? next : undefined);
}
