/** Numbers and days for people. An absent value shows as a dash. Money has no sign: the frame names the reporting currency. */

import { upperFirst } from 'es-toolkit';
import { DAY_MS, type Day } from '../../lib/base/day.ts';
import * as words from '../../lib/base/format.ts';
import { INDICATOR_LABELS, type Indicator } from '../../lib/churn/features/indicators.ts';

export { upperFirst as capital } from 'es-toolkit';
export { pluralize as plural } from '../../lib/base/format.ts';

export type Format = (value: number | null | undefined) => string;

/** Uses a true minus sign, and shows an absent value as a dash. */
const typeset =
  (format: (value: number) => string): Format =>
  (value) =>
    value == null || !Number.isFinite(value) ? '–' : format(value).replace('-', '−');
const createFormat = (options: Intl.NumberFormatOptions): Format =>
  typeset(new Intl.NumberFormat('en', options).format);

export const count = typeset(words.formatCount);
export const money = typeset(words.formatMoney);
export const percent = typeset(words.formatPercent);
export const decimal: Format = (value) => money(value);
/** Cents are noise in a large sum. */
export const moneyTotal: Format = (value) => (Math.abs(value ?? 0) < 1000 ? money : count)(value);
export const signed = typeset((value) => words.withSign(words.formatMoney(value)));
export const compactNumber = createFormat({ notation: 'compact', maximumSignificantDigits: 3 });
export const finePercent = createFormat({ style: 'percent', maximumSignificantDigits: 2 });
export const percentChange = createFormat({ style: 'percent', maximumFractionDigits: 1, signDisplay: 'exceptZero' });

/** A probability is never rounded to 0% or 100%, which would read as certainty. */
export const probability: Format = (value) =>
  value != null && value < 0.005 ? '<1%' : value != null && value >= 0.995 ? '>99%' : percent(value);

export const indicatorName = (indicator: string): string => upperFirst(INDICATOR_LABELS[indicator as Indicator][0]);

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
