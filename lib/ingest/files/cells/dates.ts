/** Parses dates and times as people and spreadsheets write them, and rewrites them as ISO 8601. */
import { once, range } from 'es-toolkit';
import { DAY_MS, parseDay } from '../../../base/day.ts';
import { MAX_VALUE_LENGTH } from './numbers.ts';

export const DATE_ORDERS = ['dmy', 'mdy', 'ymd'] as const;
export type DateOrder = (typeof DATE_ORDERS)[number];

/** The ISO text of a date that can be read only one way, or else its ISO text in each order that gives a real date. */
export type ParsedDate = string | { [order in DateOrder]?: string };

const LANGUAGES = ['en-US', 'en-GB', 'de', 'fr', 'es', 'pt', 'it', 'nl', 'sv', 'tr', 'pl', 'ru', 'id', 'ja', 'ko'];
const FILLER_WORDS = 'st nd rd th er of de del г 年 月 日 년 월 일';
const NOT_A_MONTH = 0;

const splitWords = (text: string): string[] => text.toLowerCase().match(/[年月日]|\p{L}+/gu) ?? [];

/** Maps each word that a date may hold to its month's number, or to NOT_A_MONTH. The names come from Intl. */
const loadDateWords = once((): Map<string, number> => {
  const words = new Map(splitWords(FILLER_WORDS).map((word) => [word, NOT_A_MONTH]));
  function addNames(part: 'weekday' | 'month', options: Intl.DateTimeFormatOptions, dates: number[]): void {
    for (const language of LANGUAGES) {
      const format = new Intl.DateTimeFormat(language, { ...options, timeZone: 'UTC' });
      for (const [index, date] of dates.entries()) {
        const name = format.formatToParts(date).find(({ type }) => type === part)?.value ?? '';
        for (const word of splitWords(name)) words.set(word, part === 'month' ? index + 1 : NOT_A_MONTH);
      }
    }
  }
  const weekdays = range(7).map((day) => day * DAY_MS);
  const months = range(12).map((month) => Date.UTC(2000, month, 15));
  const styles = ['long', 'short'] as const;
  for (const style of styles) addNames('weekday', { weekday: style }, weekdays);
  // Asking for the day too gives the form that a month takes inside a date, such as the Polish genitive.
  for (const style of styles) addNames('month', { month: style, day: 'numeric' }, months);
  // Excel has two German abbreviations for March that Intl lacks.
  return words.set('mär', 3).set('mrz', 3);
});

const TIME_OF_DAY =
  /[T\s,]+(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.? ?m\.?)?\s*\(?(Z|UTC|GMT)?\s*(?:([+-])(\d\d?):?(\d\d)?)?\)?$/i;

const padTwo = (part: string | number): string => String(part).padStart(2, '0');

function formatIsoTime(match: RegExpExecArray): string {
  const [, hours, minutes, seconds = '00', meridiem, utc, offsetSign, offsetHours, offsetMinutes = '00'] = match;
  const hour = meridiem ? (Number(hours) % 12) + (meridiem.toLowerCase() === 'p' ? 12 : 0) : hours;
  const zone = offsetSign ? `${offsetSign}${padTwo(offsetHours)}:${offsetMinutes}` : utc ? 'Z' : '';
  return `T${padTwo(hour)}:${minutes}:${seconds.replace(',', '.')}${zone}`;
}

/** Spreadsheets store a date as a serial number of days since the end of 1899. We accept the years 2000 to 2099. */
const MIN_SERIAL = 36_526;
const MAX_SERIAL = 73_050;
const UNIX_EPOCH_SERIAL = 25_569;

function formatSerial(serial: number): string {
  const seconds = Math.round((serial - UNIX_EPOCH_SERIAL) * (DAY_MS / 1000));
  return new Date(seconds * 1000).toISOString().slice(0, -1);
}

export const isIso = (text: string): boolean => /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]*(Z|[+-][\d:]+)?)?$/.test(text);

export function parseDate(cell: string | number): ParsedDate | undefined {
  if (typeof cell === 'string' && isIso(cell)) return cell;
  // Microsoft's hourly reports put the hour after a bar, as in 2026-03-14|7.
  const text = String(cell)
    .normalize('NFKC')
    .trim()
    .replace(/\|\d\d?$/, '');
  if (text.length > MAX_VALUE_LENGTH) return undefined;
  const serial = Number(text.replace(',', '.'));
  if (serial >= MIN_SERIAL && serial <= MAX_SERIAL) return formatSerial(serial);

  const time = TIME_OF_DAY.exec(text);
  function toIso(year: string, month: string | number, day: string): string | undefined {
    const date = `${year.length === 2 ? '20' : ''}${year}-${padTwo(month)}-${padTwo(day)}`;
    if (!/^\d{4}-\d\d-\d\d$/.test(date) || Number.isNaN(parseDay(date))) return undefined;
    return time ? date + formatIsoTime(time) : date;
  }

  const datePart = text.slice(0, time?.index);
  const months = splitWords(datePart).map((word) => loadDateWords().get(word));
  if (months.includes(undefined)) return undefined;
  const numbers = /^(\d{4})(\d\d)(\d\d)$/.exec(datePart)?.slice(1) ?? datePart.match(/\d+/g) ?? [];
  const [first, second, third] = numbers;
  // The last name is the month, since a leading "mar" can be Tuesday in Spanish.
  const month = months.findLast((number) => number !== NOT_A_MONTH);
  if (month && numbers.length === 2)
    return first.length === 4 ? toIso(first, month, second) : toIso(second, month, first);
  if (numbers.length !== 3) return undefined;
  if (first.length === 4) return toIso(first, second, third);
  const byOrder = {
    dmy: toIso(third, second, first),
    mdy: toIso(third, first, second),
    ymd: toIso(first, second, third),
  };
  return Object.values(byOrder).some(Boolean) ? byOrder : undefined;
}

/** Splits "2026-06-01 - 2026-06-07" into its two ends. A single date is returned alone. */
export const splitDateRange = (text: string): string[] => text.split(/\s(?:[-–~]|to)\s/).map((end) => end.trim());

/** In Unix seconds this is September 2001. A larger number is taken for a timestamp. */
const MIN_TIMESTAMP = 1e9;

export function isDate(cell: unknown): boolean {
  return (
    cell instanceof Date || Number(cell) > MIN_TIMESTAMP || parseDate(splitDateRange(String(cell))[0]) !== undefined
  );
}

/** Returns the orders that a file's dates could be in. More than one means that the file is ambiguous. */
export function inferDateOrders(dates: Map<string, ParsedDate>): DateOrder[] {
  const countValid = (order: DateOrder): number =>
    [...dates.values()].filter((date) => typeof date === 'object' && date[order]).length;
  const maxValid = Math.max(...DATE_ORDERS.map(countValid));
  const orders = DATE_ORDERS.filter((order) => countValid(order) === maxValid);

  // A two-digit year could stand at either end. It is taken to be at the end that has fewer distinct values.
  const texts = [...dates.keys()];
  const countDistinct = (position: number): number => new Set(texts.map((text) => text.match(/\d+/g)?.[position])).size;
  if (orders.includes('ymd') && countDistinct(0) < countDistinct(2)) return ['ymd'];
  // No locale that writes dates with points puts the month first.
  if (orders.includes('dmy') && texts.every((text) => /^\s*\d+\./.test(text))) return ['dmy'];
  const isYearLast = Math.max(countDistinct(0), countDistinct(1)) > countDistinct(2);
  return isYearLast && orders.length > 1 ? orders.filter((order) => order !== 'ymd') : orders;
}
