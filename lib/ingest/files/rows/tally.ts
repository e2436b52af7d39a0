/** Adds up a file of reports, and makes the checks that need more than one row: totals, currencies and daily dates. */
import { sumBy } from 'es-toolkit';
import type { Report } from '../../../../schemas/generated.ts';
import { parseDay } from '../../../base/day.ts';
import { UserError } from '../../../base/errors.ts';
import type { Getter } from '../../../records/mapping.ts';
import { toMicros } from '../../../records/values.ts';
import { isMissing, parseAmount, splitCurrency } from '../cells/numbers.ts';
import type { DataFile } from '../data-file.ts';
import { AmbiguityError, notDailyError } from '../errors.ts';
import { copyString } from '../formats/text.ts';
import { isTotalLabel, type SkipReason } from './classify.ts';

export interface ReportTotals {
  first_day: string | null;
  last_day: string | null;
  /** Null when there are too many to count in bounded memory. */
  units: number | null;
  /** Null when the file may hold several versions of a report, which must not be added up. */
  cost: number | null;
  currency: string | null;
}

const MAX_COUNTED_UNITS = 200_000;

/** A stated total and the sum of its rows may differ by 0.1%, since each row is rounded. */
const isClose = (a: number, b: number): boolean => Math.abs(a - b) <= Math.abs(b) / 1000;

function findCurrencySign(cell: unknown): string | undefined {
  return typeof cell === 'string' && /[^\d.,]/.test(cell) ? parseAmount(cell).currency : undefined;
}

export class ReportTally {
  readonly #file: DataFile;
  readonly #days = new Map<string, { rows: number; micros: number }>();
  readonly #units = new Set<string>();
  readonly #getCurrency: Getter;
  readonly #getPeriodEnd: Getter | undefined;
  /** A subtotal of Meta's pivot tables has "All" in each column that it sums over. */
  readonly #isPivotTable: boolean;
  #currency: string | undefined;
  /** The cost of the rows that were counted as data although their unit is called "Total". */
  #possibleTotalsMicros = 0;

  constructor(file: DataFile) {
    const { table, layout, options } = file;
    const { fields, currency, periodEnd, platform } = layout;
    const getCost = table.cellGetter(fields.cost[0]);
    const keyGetters = [...(fields.date ?? []), ...fields.unit_id].map(table.cellGetter);
    this.#file = file;
    this.#getCurrency = currency === undefined ? (row) => findCurrencySign(getCost(row)) : table.cellGetter(currency);
    this.#getPeriodEnd = periodEnd === undefined || options.daily ? undefined : table.cellGetter(periodEnd);
    this.#isPivotTable =
      platform === 'meta' && table.sample.some(({ value }) => keyGetters.some((get) => get(value) === 'All'));
  }

  /** Counts a valid report, or returns the reason to skip it. `row` is the value that the report was read from. */
  add(report: Report, row: unknown): SkipReason | undefined {
    const { date, unit_id, cost } = report;
    if (this.#isTotal(report) || (this.#isPivotTable && Object.values(row as object).includes('All'))) return 'total';
    if (!this.#acceptCurrency(this.#getCurrency(row))) return 'other currency';
    const periodEnd = this.#getPeriodEnd && this.#file.readDate(this.#getPeriodEnd(row));
    if (!isMissing(periodEnd) && !String(periodEnd).startsWith(date)) {
      throw notDailyError(`one covers ${date} to ${String(periodEnd).slice(0, date.length)}`);
    }

    const day = this.#days.get(date) ?? { rows: 0, micros: 0 };
    if (day.rows === 0) this.#days.set(date, day);
    day.rows++;
    day.micros += toMicros(cost);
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

  /** The file's currency is the one that the user chose, or else its first. A second one is refused. */
  #acceptCurrency(cell: unknown): boolean {
    if (cell === this.#currency || isMissing(cell)) return true;
    const currency = String(cell).normalize('NFKC').replace(/[\s.]/g, '').toUpperCase();
    const chosen = this.#file.options.currency?.toUpperCase();
    if (chosen !== undefined && currency !== chosen) return false;
    this.#currency ??= currency;
    if (currency === this.#currency) return true;
    throw new AmbiguityError({
      problem: `it mixes the currencies ${this.#currency} and ${currency}, which cannot be added up. Take one at a time.`,
      fixes: [this.#currency, currency].map((value) => ({ option: 'currency', value })),
    });
  }

  finish(): ReportTotals {
    const { columns, options } = this.#file;
    const dates = [...this.#days.keys()].sort();
    const period = options.daily ? undefined : detectLongPeriod(dates);
    if (period) throw notDailyError(`its dates are ${period} (${dates.slice(0, 3).join(', ')} and so on)`);

    // Totals that stand above their rows have been counted as data, and then make up half of the cost.
    const micros = sumBy([...this.#days.values()], (day) => day.micros);
    if (micros > 0 && isClose(2 * this.#possibleTotalsMicros, micros)) {
      throw new UserError('ambiguous', 'a unit named like a total costs as much as all the others. Remove its rows.');
    }
    return {
      first_day: dates.at(0) ?? null,
      last_day: dates.at(-1) ?? null,
      units: this.#units.size > MAX_COUNTED_UNITS ? null : this.#units.size,
      cost: columns.reported_at ? null : micros / 1e6,
      currency: this.#currency ?? splitCurrency(columns.cost[0]).currency ?? null,
    };
  }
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
