/** What a file of reports adds up to, and the checks that look beyond a single record. */
import type { Report } from '../../../schemas/generated.ts';
import { parseDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { sumOf } from '../../base/numbers.ts';
import type { Getter } from '../../records/mapping.ts';
import { toMicros } from '../../records/values.ts';
import type { DataFile } from './data-file.ts';
import { isTotalLabel } from './not-data.ts';
import { amountOf, isNothing, splitCurrency } from './numbers.ts';
import { notDaily } from './spelling.ts';
import { copyOf } from './text.ts';

export interface Totals {
  first_day: string | null;
  last_day: string | null;
  /** Null when there are too many to count in flat memory. */
  units: number | null;
  /** Null when the file may hold several versions of a report, which do not add up. */
  cost: number | null;
  currency: string | null;
}

const MOST_COUNTED = 200_000;

const isClose = (a: number, b: number): boolean => Math.abs(a - b) <= Math.abs(b) / 1000;

const signOf = (cell: unknown): unknown =>
  typeof cell === 'string' && /[^\d.,]/.test(cell) ? amountOf(cell).currency : null;

export class Tally {
  readonly #file: DataFile;
  readonly #days = new Map<string, { rows: number; micros: number }>();
  readonly #units = new Set<string>();
  readonly #currencyOf: Getter;
  readonly #periodEndOf: Getter | undefined;
  /** Meta's pivot tables have "All" in each breakdown that a row sums over, and so at times for a day or a campaign. */
  readonly #isPivot: boolean;
  #currency: string | undefined;
  /** The cost of the rows that were counted though their unit is called "Total". */
  #suspectMicros = 0;

  constructor(file: DataFile) {
    const { table, layout, options } = file;
    const costOf = table.cellOf(layout.fields.cost[0]);
    this.#file = file;
    this.#currencyOf = layout.currency === undefined ? (value) => signOf(costOf(value)) : table.cellOf(layout.currency);
    this.#periodEndOf = layout.periodEnd === undefined || options.daily ? undefined : table.cellOf(layout.periodEnd);
    const keys = [layout.fields.date ?? [], layout.fields.unit_id].flat().map(table.cellOf);
    this.#isPivot =
      layout.platform === 'meta' && table.sample.some(({ value }) => keys.some((get) => get(value) === 'All'));
  }

  /** Counts a valid report, or says why it is left out all the same. */
  add(report: Report, value: unknown): string | undefined {
    const { date, unit_id, cost } = report;
    if (this.#isTotal(report) || (this.#isPivot && Object.values(value as object).includes('All'))) return 'total';
    if (!this.#isInCurrency(this.#currencyOf(value))) return 'other currency';
    const end = this.#periodEndOf && this.#file.date(this.#periodEndOf(value));
    if (!isNothing(end) && !String(end).startsWith(date))
      throw notDaily(`one covers ${date} to ${String(end).slice(0, 10)}`);

    const day = this.#days.get(date) ?? { rows: 0, micros: 0 };
    if (day.rows++ === 0) this.#days.set(date, day);
    day.micros += toMicros(cost);
    if (this.#units.size <= MOST_COUNTED && !this.#units.has(unit_id)) this.#units.add(copyOf(unit_id));
  }

  /** Google dates its "Total: Account" rows. A bare "Total" could be a campaign, unless it is its day's sum. */
  #isTotal({ date, unit_id, cost }: Report): boolean {
    if (!isTotalLabel(unit_id)) return false;
    const { rows = 0, micros = 0 } = this.#days.get(date) ?? {};
    const isSum = rows > 0 && isClose(micros, toMicros(cost));
    if (isSum || (this.#file.layout.isExport && /[:：]/.test(unit_id))) return true;
    this.#suspectMicros += toMicros(cost);
    return false;
  }

  #isInCurrency(cell: unknown): boolean {
    if (cell === this.#currency || isNothing(cell)) return true;
    const currency = String(cell).normalize('NFKC').replace(/[\s.]/g, '').toUpperCase();
    if (currency !== (this.#file.options.currency?.toUpperCase() ?? currency)) return false;
    this.#currency ??= currency;
    if (currency === this.#currency) return true;
    throw new UserError(
      'ambiguous',
      `it mixes the currencies ${this.#currency} and ${currency}, which cannot be added up. ` +
        `Take one at a time: --currency '${this.#currency}'`,
    );
  }

  finish(): Totals {
    const { columns, options } = this.#file;
    const dates = [...this.#days.keys()].sort();
    if (!options.daily) checkDaily(dates);
    const micros = sumOf(this.#days.values(), (day) => day.micros);
    if (micros > 0 && isClose(2 * this.#suspectMicros, micros)) {
      throw new UserError('ambiguous', 'a unit named like a total costs as much as all the others. Remove its rows.');
    }
    return {
      first_day: dates.at(0) ?? null,
      last_day: dates.at(-1) ?? null,
      units: this.#units.size > MOST_COUNTED ? null : this.#units.size,
      cost: columns.reported_at ? null : micros / 1e6,
      currency: this.#currency ?? splitCurrency(columns.cost[0]).currency ?? null,
    };
  }
}

/** Stored as days, weekly rows would show every unit idle for six days in seven. */
function checkDaily(dates: string[]): void {
  const gaps = dates.slice(1).map((date, at) => parseDay(date) - parseDay(dates[at]));
  // A report that starts in the middle of a week or a month has a short first period.
  const full = gaps.length > 2 ? gaps.slice(1) : gaps;
  if (full.length < 2) return;
  const shown = `${dates.slice(0, 3).join(', ')} and so on`;
  if (full.includes(7) && full.every((gap) => gap % 7 === 0)) throw notDaily(`its dates are weekly (${shown})`);
  if (full.every((gap) => gap >= 28 && gap <= 31)) throw notDaily(`its dates are monthly (${shown})`);
}
