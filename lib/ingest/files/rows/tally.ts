/** Adds up a file of reports, and makes the checks that need more than one row: totals, prices and daily dates. */
import { sumBy } from 'es-toolkit';
import type { Report } from '../../../../schemas/generated.ts';
import { formatDay, parseDay } from '../../../base/day.ts';
import { UserError } from '../../../base/errors.ts';
import { memoizeLast } from '../../../base/memoize.ts';
import type { Getter } from '../../../records/mapping.ts';
import { toMicros } from '../../../records/values.ts';
import { toCurrencyCode } from '../cells/currencies.ts';
import { isMissing } from '../cells/numbers.ts';
import type { DataFile } from '../data-file.ts';
import { notDailyError } from '../errors.ts';
import { copyString } from '../formats/text.ts';
import { findExportDay, findPeriod, type Period } from '../title.ts';
import { isTotalLabel, type SkipReason } from './classify.ts';
import { checkPrices, type MoneyTotals } from './prices.ts';

export interface ReportTotals {
  first_day: string | null;
  last_day: string | null;
  /** Null when there are too many to count in bounded memory. */
  units: number | null;
  /** The last day of the period in the file's title, if that is later than its last row. */
  covers_through: string | null;
  /** Null when the file has several currencies or may hold several versions of a report, which must not be added up. */
  cost: number | null;
  currency: string | null;
  /** The cost in each currency, for a file that has several. */
  costs: Record<string, number> | null;
}

const MAX_COUNTED_UNITS = 200_000;

/** A stated total and the sum of its rows may differ by 0.1%, since each row is rounded. */
const isClose = (a: number, b: number): boolean => Math.abs(a - b) <= Math.abs(b) / 1000;

export class ReportTally {
  readonly #file: DataFile;
  readonly #days = new Map<string, { rows: number; micros: number }>();
  readonly #units = new Set<string>();
  /** Rows that name no currency are under the empty code. */
  readonly #money = new Map<string, MoneyTotals>();
  readonly #getMoney = memoizeLast((currency: string): MoneyTotals => {
    const totals = this.#money.get(currency) ?? { rows: 0, cost: 0, revenue: 0, impressions: 0, clicks: 0 };
    this.#money.set(currency, totals);
    return totals;
  });
  readonly #chosenCurrency: string | undefined;
  readonly #getPeriodEnd: Getter | undefined;
  /** A subtotal of Meta's pivot tables has "All" in each column that it sums over. */
  readonly #isPivotTable: boolean;
  /** The cost of the rows that were counted as data although their unit is called "Total". */
  #possibleTotalsMicros = 0;

  constructor(file: DataFile) {
    const { table, layout, options } = file;
    const { fields, periodEnd, platform } = layout;
    const keyGetters = [...(fields.date ?? []), ...fields.unit_id].map(table.cellGetter);
    this.#file = file;
    this.#chosenCurrency = options.currency ? toCurrencyCode(options.currency, options.reportingCurrency) : undefined;
    this.#getPeriodEnd = periodEnd === undefined || options.daily ? undefined : table.cellGetter(periodEnd);
    this.#isPivotTable =
      platform === 'meta' && table.sample.some(({ value }) => keyGetters.some((get) => get(value) === 'All'));
  }

  /** Counts a valid report, or returns the reason to skip it. `row` is the value that the report was read from. */
  add(report: Report, row: unknown): SkipReason | undefined {
    const { date, unit_id, cost } = report;
    if (this.#isTotal(report) || (this.#isPivotTable && Object.values(row as object).includes('All'))) return 'total';
    if (this.#chosenCurrency && report.currency !== this.#chosenCurrency) return 'other currency';
    const periodEnd = this.#getPeriodEnd && this.#file.readDate(this.#getPeriodEnd(row));
    if (!isMissing(periodEnd) && !String(periodEnd).startsWith(date)) {
      throw notDailyError(`one covers ${date} to ${String(periodEnd).slice(0, date.length)}`);
    }

    const day = this.#days.get(date) ?? { rows: 0, micros: 0 };
    if (day.rows === 0) this.#days.set(date, day);
    day.rows++;
    day.micros += toMicros(cost);
    this.#addMoney(report);
    if (this.#units.size <= MAX_COUNTED_UNITS && !this.#units.has(unit_id)) this.#units.add(copyString(unit_id));
  }

  /**
   * Google gives its "Total: Account" rows a date, so they pass validation. A plain "Total" could be a campaign's
   * name, so it is skipped only if its cost is the sum of its day's rows.
   */
  #isTotal({ date, unit_id, cost }: Report): boolean {
    if (!isTotalLabel(unit_id)) return false;
    const day = this.#days.get(date);
    const isSumOfDay = day !== undefined && isClose(day.micros, toMicros(cost));
    if (isSumOfDay || (this.#file.layout.isExport && /[:：]/.test(unit_id))) return true;
    this.#possibleTotalsMicros += toMicros(cost);
    return false;
  }

  #addMoney({ currency, cost, revenue, impressions, clicks }: Report): void {
    const totals = this.#getMoney(currency ?? '');
    totals.rows++;
    totals.cost += cost;
    totals.revenue += revenue ?? 0;
    totals.impressions += impressions ?? 0;
    totals.clicks += clicks ?? 0;
  }

  finish(): ReportTotals {
    const { table, layout, columns, options, locale } = this.#file;
    const dates = [...this.#days.keys()].sort();
    const period = options.daily ? undefined : detectLongPeriod(dates);
    if (period) throw notDailyError(`its dates are ${period} (${dates.slice(0, 3).join(', ')} and so on)`);
    const rows = sumBy([...this.#days.values()], (day) => day.rows);
    const stated = findPeriod(table, locale.dateOrder);
    if (stated && layout.hasOpenPeriod && !options.daily && arePeriodTotals(dates, stated, rows === this.#units.size)) {
      throw notDailyError(
        `they are totals for ${rows > this.#units.size && dates.length > 1 ? 'the months of ' : ''}${stated.first} to ${stated.last}`,
      );
    }
    if (!options.divide) {
      for (const [currency, totals] of this.#money) {
        checkPrices(totals, currency || (options.reportingCurrency ?? ''), layout.divide.length > 0);
      }
    }

    // Totals that stand above their rows have been counted as data, and then make up half of the cost.
    const micros = sumBy([...this.#days.values()], (day) => day.micros);
    if (micros > 0 && isClose(2 * this.#possibleTotalsMicros, micros)) {
      throw new UserError('ambiguous', 'a unit named like a total costs as much as all the others. Remove its rows.');
    }
    const isMixed = this.#money.size > 1;
    const costs = [...this.#money].map(([currency, { cost }]) => [currency, toMicros(cost) / 1e6]);
    const lastDay = dates.at(-1);
    // A period may run past the day of the export, and then says nothing about the days to come.
    const exportDay = findExportDay(table);
    const end = stated && exportDay && exportDay <= stated.last ? formatDay(parseDay(exportDay) - 1) : stated?.last;
    return {
      first_day: dates.at(0) ?? null,
      last_day: lastDay ?? null,
      covers_through: stated && lastDay && stated.first <= lastDay && end && end > lastDay ? end : null,
      units: this.#units.size > MAX_COUNTED_UNITS ? null : this.#units.size,
      cost: columns.reported_at || isMixed ? null : micros / 1e6,
      currency: (!isMixed && [...this.#money.keys()][0]) || null,
      costs: isMixed && !columns.reported_at ? Object.fromEntries(costs) : null,
    };
  }
}

/** In a report that is not by day, a unit has one row, or its rows start with the report and with each later month. */
function arePeriodTotals(dates: string[], { first, last }: Period, hasOneRowPerUnit: boolean): boolean {
  const isMonthly = dates
    .slice(1)
    .every((date, index) => date.endsWith('-01') && parseDay(date) - parseDay(dates[index]) > 1);
  return first < last && dates.length > 0 && (hasOneRowPerUnit || (dates[0] <= first && isMonthly));
}

/** Stored as days, weekly rows would show every unit as idle for six days in seven. The dates are in order. */
function detectLongPeriod(dates: string[]): 'weekly' | 'monthly' | undefined {
  const allGaps = dates.slice(1).map((date, index) => parseDay(date) - parseDay(dates[index]));
  // A report that starts in the middle of a week or a month has a short first period.
  const gaps = allGaps.length > 2 ? allGaps.slice(1) : allGaps;
  if (gaps.length < 2) return undefined;
  if (gaps.includes(7) && gaps.every((gap) => gap % 7 === 0)) return 'weekly';
  if (gaps.every((gap) => gap >= 28 && gap <= 31)) return 'monthly';
}
