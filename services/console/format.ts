/** Numbers and days for people. An absent value shows as a dash. Money has no sign: it is in the account's currency. */

import { DAY_MS, type Day } from '../../lib/base/day.ts';
import * as words from '../../lib/base/format.ts';
import { type Indicator, WORDS } from '../../lib/churn/features/indicators.ts';

export { capital, plural } from '../../lib/base/format.ts';

export type Format = (value: number | null | undefined) => string;

/** With a true minus sign, and a longer dash. */
const typeset =
  (format: (value: number) => string): Format =>
  (value) =>
    value == null || !Number.isFinite(value) ? '–' : format(value).replace('-', '−');
const formatOf = (options: Intl.NumberFormatOptions): Format => typeset(new Intl.NumberFormat('en', options).format);

export const [count, money, percent] = [words.count, words.money, words.percent].map(typeset);
export const decimal = money;
/** Cents are noise in a large sum. */
export const total: Format = (value) => (Math.abs(value ?? 0) < 1000 ? money : count)(value);
export const signed = typeset((value) => words.signed(words.money(value)));
export const brief = formatOf({ notation: 'compact', maximumSignificantDigits: 3 });
export const finePercent = formatOf({ style: 'percent', maximumSignificantDigits: 2 });
export const change = formatOf({ style: 'percent', maximumFractionDigits: 1, signDisplay: 'exceptZero' });

/** No chance is shown as certain or as impossible. */
export const chance: Format = (value) =>
  value != null && value < 0.005 ? '<1%' : value != null && value >= 0.995 ? '>99%' : percent(value);

export const indicatorName = (indicator: string): string => words.capital(WORDS[indicator as Indicator][0]);

const days = new Intl.DateTimeFormat('en', { month: 'short', day: 'numeric', timeZone: 'UTC' });
const dates = new Intl.DateTimeFormat('en', { dateStyle: 'medium', timeZone: 'UTC' });
const times = new Intl.DateTimeFormat('en', { dateStyle: 'medium', timeStyle: 'short' });

export const shortDay = (day: Day): string => days.format(day * DAY_MS);
export const date = (day: string | null | undefined): string =>
  day ? dates.format(Date.parse(day)).replaceAll(' ', '\u00a0') : '–';
export const dateRange = (first: string, last: string): string =>
  dates.formatRange(Date.parse(first), Date.parse(last));
/** In the reader's own time zone. */
export const time = (instant: string): string => times.format(Date.parse(instant));
