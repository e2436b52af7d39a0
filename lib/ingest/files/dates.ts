/** Dates and times as people and spreadsheets write them, respelled as ISO 8601 for the records' reader. */
import { DAY_MS, parseDay } from '../../base/day.ts';
import { LONGEST_VALUE } from './numbers.ts';

const DATE_ORDERS = ['dmy', 'mdy', 'ymd'] as const;
export type DateOrder = (typeof DATE_ORDERS)[number];

const LANGUAGES = ['en-US', 'en-GB', 'de', 'fr', 'es', 'pt', 'it', 'nl', 'sv', 'tr', 'pl', 'ru', 'id', 'ja', 'ko'];
const wordsOf = (text: string): string[] => text.toLowerCase().match(/[年月日]|\p{L}+/gu) ?? [];
let knownWords: Map<string, number> | undefined;

/** A month's number for its names, and 0 for the other words that a date may hold, such as weekdays. */
function dateWords(): Map<string, number> {
  const words = new Map(wordsOf('st nd rd th er of de del г 年 月 日 년 월 일').map((word) => [word, 0]));
  const learn = (options: Intl.DateTimeFormatOptions, dates: number[], meaning: (at: number) => number): void => {
    for (const language of LANGUAGES) {
      const format = new Intl.DateTimeFormat(language, { ...options, timeZone: 'UTC' });
      dates.forEach((date, at) => {
        const name = format.formatToParts(date).find((part) => part.type in options && part.type !== 'day');
        for (const word of wordsOf(name?.value ?? '')) words.set(word, meaning(at));
      });
    }
  };
  const week = Array.from({ length: 7 }, (_, day) => day * DAY_MS);
  const year = Array.from({ length: 12 }, (_, month) => Date.UTC(2000, month, 15));
  for (const style of ['long', 'short'] as const) learn({ weekday: style }, week, () => 0);
  for (const style of ['long', 'short'] as const) learn({ month: style, day: 'numeric' }, year, (at) => at + 1);
  return words.set('mär', 3).set('mrz', 3);
}

function meaningOf(word: string): number | undefined {
  knownWords ??= dateWords();
  return knownWords.get(word);
}

const CLOCK =
  /[T\s,]+(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.? ?m\.?)?\s*\(?(Z|UTC|GMT)?\s*(?:([+-])(\d\d?):?(\d\d)?)?\)?$/i;
const two = (part: string | number): string => String(part).padStart(2, '0');

function clockOf([, hours, minutes, seconds = '00', half, utc, sign, offset, offsetMinutes = '00']: string[]): string {
  const hour = half ? (Number(hours) % 12) + (half.toLowerCase() === 'p' ? 12 : 0) : hours;
  const zone = sign ? `${sign}${two(offset)}:${offsetMinutes}` : utc ? 'Z' : '';
  return `T${two(hour)}:${minutes}:${seconds.replace(',', '.')}${zone}`;
}

function isoDate(year: string, month: string | number, day: string): string | undefined {
  const date = `${year.length === 2 ? '20' : ''}${year}-${two(month)}-${two(day)}`;
  return /^\d{4}-\d\d-\d\d$/.test(date) && !Number.isNaN(parseDay(date)) ? date : undefined;
}

/** Spreadsheets count days from the end of 1899. These are the years 2000 to 2099. */
const SERIALS = { first: 36_526, last: 73_050, of1970: 25_569 };

export const isIso = (text: string): boolean => /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]*(Z|[+-][\d:]+)?)?$/.test(text);

/** A date that can only be read one way, or else what it would be in each order. */
export type Spelled = string | { [order in DateOrder]?: string };

export function spelledDate(cell: string | number): Spelled | undefined {
  if (typeof cell === 'string' && isIso(cell)) return cell;
  const text = String(cell).normalize('NFKC').trim();
  if (text.length > LONGEST_VALUE) return undefined;
  const serial = Number(text.replace(',', '.'));
  if (serial >= SERIALS.first && serial <= SERIALS.last) {
    return new Date(Math.round((serial - SERIALS.of1970) * 86_400) * 1000).toISOString().slice(0, -1);
  }
  const clock = CLOCK.exec(text);
  const date = text.slice(0, clock?.index);
  const at = (day?: string): string | undefined => day && (clock ? day + clockOf(clock) : day);
  const numbers = /^(\d{4})(\d\d)(\d\d)$/.exec(date)?.slice(1) ?? date.match(/\d+/g) ?? [];
  const words = wordsOf(date).map(meaningOf);
  if (words.includes(undefined)) return undefined;
  const [a, b, c] = numbers;
  // The last such word, since "mar" is also Tuesday.
  const month = words.findLast(Boolean);
  if (month && numbers.length === 2) return at(a.length === 4 ? isoDate(a, month, b) : isoDate(b, month, a));
  if (numbers.length !== 3) return undefined;
  if (a.length === 4) return at(isoDate(a, b, c));
  const orders = {
    dmy: at(isoDate(c, b, a)),
    mdy: at(isoDate(c, a, b)),
    ymd: at(isoDate(a, b, c)),
  };
  return Object.values(orders).some(Boolean) ? orders : undefined;
}

/** "2026-06-01 - 2026-06-07" gives both of its ends. */
export const endsOf = (text: string): string[] => text.split(/\s(?:[-–~]|to)\s/).map((end) => end.trim());

export const isDate = (cell: unknown): boolean =>
  cell instanceof Date || Number(cell) > 1e9 || spelledDate(endsOf(String(cell))[0]) !== undefined;

/**
 * The orders that read the most of a file's dates. A two-digit year could stand at either end, and is taken to be the
 * end that varies less. Nobody who writes dates with points puts the month first.
 */
export function likelyOrders(dates: Map<string, Spelled>): DateOrder[] {
  const texts = [...dates.keys()];
  const variety = (part: number): number => new Set(texts.map((text) => text.match(/\d+/g)?.[part])).size;
  const fits = (order: DateOrder): number =>
    [...dates.values()].filter((each) => typeof each === 'object' && each[order]).length;
  const most = Math.max(...DATE_ORDERS.map(fits));
  const orders = DATE_ORDERS.filter((order) => fits(order) === most);
  if (orders.includes('ymd') && variety(0) < variety(2)) return ['ymd'];
  if (orders.includes('dmy') && texts.every((text) => /^\s*\d+\./.test(text))) return ['dmy'];
  return variety(0) > variety(2) || variety(1) > variety(2)
    ? orders.filter((order) => order !== 'ymd' || orders.length === 1)
    : orders;
}
