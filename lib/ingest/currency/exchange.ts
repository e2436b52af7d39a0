/** Decides which money can be converted into the reporting currency. Money that cannot be is never stored or added up. */
import { type Rate, reportSchema } from '../../../schemas/generated.ts';
import { type Day, formatDay, NEVER } from '../../base/day.ts';

export const MONEY_FIELDS = reportSchema.fields.filter(({ format }) => format === 'money').map(({ name }) => name);

export interface Exchange {
  /** The reporting currency. It is null until a report or the settings name one. */
  currency: string | null;
  /** The day of each currency's earliest rate. */
  firstRateDays: Map<string, Day>;
}

/** Unless it is known, the reporting currency is the first one seen. A currency that has rates is a foreign one. */
export function adoptCurrency(exchange: Exchange, seen: string[]): Exchange {
  const currency = exchange.currency ?? seen.find((code) => !exchange.firstRateDays.has(code)) ?? null;
  return { ...exchange, currency };
}

/** Returns the reason why money of this currency and day cannot be converted, if it cannot. */
export function findMissingRate(exchange: Exchange, currency: string, day: Day): string | undefined {
  if (currency === exchange.currency || (exchange.firstRateDays.get(currency) ?? NEVER) <= day) return undefined;
  const target = exchange.currency ?? 'the reporting currency';
  return (
    `currency: there is no rate from ${currency} to ${target} on or before ${formatDay(day)}, so the two cannot be ` +
    'added up. Import rates first, as date,currency,rate'
  );
}

/** A rate for the reporting currency itself shows that the rates are quoted in some other one. */
export function findWrongBase(reporting: string | null, { currency, rate }: Omit<Rate, 'date'>): string | undefined {
  if (currency !== reporting || rate === 1) return undefined;
  return `rate: ${currency} is the reporting currency, so its rate is 1 and not ${rate}. Give every rate in ${currency}`;
}
