/** Exchange rates, the reporting currency, and the SQL that converts a report's money into it. */
import { type Rate, rateSchema } from '../../../schemas/generated.ts';
import { type Day, NEVER } from '../../base/day.ts';
import { loadReportingCurrency } from '../../platform/clickhouse/reporting-currency.ts';
import { type EncodedRows, long, rowEncoder, schemaWriters } from '../../platform/clickhouse/row-binary.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { Delivery } from '../deliveries.ts';
import { type Exchange, MONEY_FIELDS } from './exchange.ts';

/** `withoutImport` gives the exchange as it would be once that import is undone. */
export async function loadExchange(store: Store, withoutImport = 0): Promise<Exchange> {
  const [currency, firstRates] = await Promise.all([
    loadReportingCurrency(store),
    store.query<{ currency: string; first: Day }>(
      'SELECT currency, min(day) AS first FROM rates WHERE delivery != {withoutImport:UInt64} GROUP BY currency',
      { withoutImport },
    ),
  ]);
  return { currency, firstRateDays: new Map(firstRates.map((row) => [row.currency, row.first])) };
}

/** Lists the currencies that reports name, each with its first day: those of one staged file, or of all stored reports. */
export function listReportCurrencies(store: Store, stagedImport?: number): Promise<{ currency: string; first: Day }[]> {
  const reports = stagedImport ? 'staged_reports WHERE delivery = {id:UInt64} AND' : 'reports WHERE';
  return store.query(
    `SELECT currency, min(day) AS first FROM ${reports} currency != '' GROUP BY currency ORDER BY count() DESC, currency`,
    { id: stagedImport ?? 0 },
  );
}

/** Lists the days that have reports in one of these currencies. */
export function listDaysInCurrencies(store: Store, currencies: string[]): Promise<{ source: string; days: Day[] }[]> {
  return store.query(
    'SELECT source, groupUniqArray(day) AS days FROM reports WHERE currency IN {currencies:Array(String)} GROUP BY source',
    { currencies },
  );
}

const encode = rowEncoder<Rate>({ ...schemaWriters(rateSchema), delivery: long, arrival: long });

export function encodeRates(rates: Rate[], { id, offset = 0 }: Delivery): EncodedRows {
  return encode(rates, { delivery: () => id, arrival: (_, index) => id + offset + index });
}

export function listStagedRates(store: Store, id: number): Promise<Rate[]> {
  return store.query('SELECT date, currency, rate FROM staged_rates WHERE delivery = {id:UInt64} ORDER BY arrival', {
    id,
  });
}

/** Lists the current rate of each currency and day. */
export function listRates(store: Store): Promise<Rate[]> {
  return store.query('SELECT date, currency, argMax(rates.rate, arrival) AS rate FROM rates GROUP BY currency, date');
}

/** SQL for the three letters of a currency as one number, which is 0 where none is named. */
export const currencyNumberSql = (column: string): string => `reinterpretAsUInt32(toString(${column}))`;

/** Loads each currency's latest rate by this day, under the currency's number. */
export async function loadRatesOn(store: Store, day: Day): Promise<Map<number, number>> {
  const rows = await store.query<{ code: number; latest: number }>(
    `SELECT ${currencyNumberSql('currency')} AS code, argMax(rate, (day, arrival)) AS latest FROM rates
     WHERE day <= {day:UInt16} GROUP BY code`,
    { day },
  );
  return new Map(rows.map(({ code, latest }) => [code, latest]));
}

/**
 * Builds SQL for the rate of a report's currency on `day`, which must be one of the array `days`. Only money that can be
 * converted is stored, so a currency without rates is the reporting one. The rates are read once, as constants.
 */
export function rateSql(day: string, days = `[${day}]`): string {
  const key = (on: string): string => `toUInt64(${currencyNumberSql('currency')}) * ${NEVER + 1} + ${on}`;
  const list = (column: string): string => `(
    SELECT groupArray(${column}) FROM (
      SELECT ${key('rate_day')} AS rate_key, argMax(rate, (rates.day, rates.arrival)) AS latest_rate
      FROM rates ARRAY JOIN ${days} AS rate_day WHERE rates.day <= rate_day GROUP BY rate_key ORDER BY rate_key))`;
  return `transform(${key(day)}, ${list('rate_key')}, ${list('latest_rate')}, toFloat64(1))`;
}

/**
 * Wraps a subquery of reports, so that their money is in the reporting currency. By default every day is converted at the
 * latest rate, because a moving rate must not look like a change in spend.
 */
export function convertReportsSql(reports: string, rate = rateSql(String(NEVER))): string {
  // A Decimal(18, 6) is a whole number of micros.
  const convert = (name: string): string =>
    `if(rate = 1, ${name}, reinterpret(toInt64(round(toFloat64(${name}) * rate * 1e6)), 'Decimal(18, 6)')) AS ${name}`;
  return `(SELECT * REPLACE (${MONEY_FIELDS.map(convert)}) FROM (SELECT *, ${rate} AS rate FROM ${reports}))`;
}
