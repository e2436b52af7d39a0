/** Numbers and days for people. An absent value shows as a dash. Money has no sign: it is in the account's currency. */
import { type Indicator, WORDS } from '../../lib/churn/indicators.ts';
import { DAY_MS, type Day } from '../../lib/day.ts';

export type Format = (value: number | null | undefined) => string;

function formatOf(options: Intl.NumberFormatOptions): Format {
  const { format } = new Intl.NumberFormat('en', options);
  return (value) => (value == null || !Number.isFinite(value) ? '–' : format(value).replace('-', '−'));
}

export const count = formatOf({ maximumFractionDigits: 0 });
export const money = formatOf({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const decimal = money;
/** Cents are noise in a large sum. */
export const total: Format = (value) => (Math.abs(value ?? 0) < 1000 ? money : count)(value);
export const signed = formatOf({ minimumFractionDigits: 2, maximumFractionDigits: 2, signDisplay: 'exceptZero' });
export const brief = formatOf({ notation: 'compact', maximumSignificantDigits: 3 });
export const percent = formatOf({ style: 'percent' });
export const finePercent = formatOf({ style: 'percent', maximumSignificantDigits: 2 });
export const change = formatOf({ style: 'percent', maximumFractionDigits: 1, signDisplay: 'exceptZero' });

/** No chance is shown as certain or as impossible. */
export const chance: Format = (value) =>
  value != null && value < 0.005 ? '<1%' : value != null && value >= 0.995 ? '>99%' : percent(value);

export const plural = (amount: number, noun: string): string => `${count(amount)} ${noun}${amount === 1 ? '' : 's'}`;
export const capital = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
export const indicatorName = (indicator: string): string => capital(WORDS[indicator as Indicator][0]);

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
