/** Single values, as JSON, Avro, Parquet and text carry them. A reader gives undefined for what it cannot take. */
import { DAY_MS, type Day, parseDay } from '../base/day.ts';
import type { Zone } from '../base/time-zone.ts';

/** Rounds, since 33.3 * 1e6 falls just short of 33,300,000. */
export const toMicros = (amount: number): number => Math.round(amount * 1e6);

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export function readText(value: unknown): string | undefined {
  if (typeof value === 'string') return value.trim();
  if (typeof value === 'bigint' || typeof value === 'boolean') return String(value);
  // A larger number has already lost digits, so it could be another unit's id.
  if (typeof value === 'number' && Math.abs(value) <= Number.MAX_SAFE_INTEGER) return String(value);
}

const DECIMAL = /^\s*[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?\s*$/i;

export function readNumber(value: unknown): number | undefined {
  const isSpelled = typeof value === 'bigint' || (typeof value === 'string' && DECIMAL.test(value));
  const number = isSpelled ? Number(value) : value;
  if (Number.isFinite(number)) return number as number;
}

export function readBoolean(value: unknown): boolean | undefined {
  if (typeof value === 'boolean') return value;
  const text = readText(value) ?? '';
  if (/^(true|t|yes|y|1)$/i.test(text)) return true;
  if (/^(false|f|no|n|0)$/i.test(text)) return false;
}

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?$/i;

/** A date alone, or with a time that is the account's own, or with a midnight, which is how databases write a date. */
const PLAIN_DATE = /^(\d{4})-?(\d\d)-?(\d\d)(?:[T ](?:\d\d:[\d:.]+|00:00[:0.]* ?(?:Z|UTC|[+-][\d:]+)))?$/;

const calendarDay = (date: string): Day | undefined => readNumber(parseDay(date));

function offsetMs(offset: string): number {
  if (!/^[+-]/.test(offset)) return 0;
  const minutes = Number(offset.slice(1, 3)) * 60 + (offset.length > 3 ? Number(offset.slice(-2)) : 0);
  return (offset[0] === '-' ? -minutes : minutes) * 60_000;
}

/** ISO 8601, a Date, or a count since 1970, whose size tells seconds from milli-, micro- and nanoseconds. */
export function readInstant(value: unknown, zone: Zone): number | undefined {
  if (value instanceof Date) return readNumber(value.getTime());
  const [, date, hours = 0, minutes = 0, seconds = 0, offset] = ISO_TIME.exec(readText(value) ?? '') ?? [];
  if (date) {
    const day = calendarDay(date);
    if (day === undefined || Number(hours) > 23) return undefined;
    const wallTime = day * DAY_MS + Math.round((Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds)) * 1000);
    return offset ? wallTime - offsetMs(offset) : zone.instantOf(wallTime);
  }
  const count = readNumber(value) ?? 0;
  const instant = [count * 1e3, count, count / 1e3, count / 1e6].find((ms) => ms >= 1e11 && ms < 1e13);
  return instant && Math.floor(instant);
}

/** YYYY-MM-DD, YYYYMMDD, Avro's count of days, or the account's day at an instant. */
export function readDay(value: unknown, zone: Zone): Day | undefined {
  if (typeof value === 'string' && /^\d{4}-\d\d-\d\d$/.test(value)) return calendarDay(value);
  if (typeof value === 'number' && Number.isInteger(value) && value > 10_000 && value < 36_500) return value;
  const [, year, month, day] = PLAIN_DATE.exec(readText(value) ?? '') ?? [];
  if (year) return calendarDay(`${year}-${month}-${day}`);
  const instant = readInstant(value, zone);
  if (instant === undefined) return undefined;
  // Parquet and Avro libraries give a plain date as midnight in UTC, which in the Americas is still the day before.
  return typeof value !== 'string' && instant % DAY_MS === 0 ? instant / DAY_MS : zone.dayOf(instant);
}

/** Spelled out, the digits let V8 skip ahead, so this first look is six times faster than the exact one. */
const LONG_DIGITS = new RegExp(`[^.\\d]${'\\d'.repeat(16)}`);
const LONG_INTEGER = /[:,[]\s*-?\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** JSON.parse, except that an integer too long for a double, such as Meta's ids, arrives as text with every digit. */
export function parseJson(text: string): unknown {
  const value = JSON.parse(text);
  if (!LONG_DIGITS.test(text) || !LONG_INTEGER.test(text)) return value;
  return JSON.parse(text.replace(STRING_OR_NUMBER, (token) => (/^-?\d{16,}$/.test(token) ? `"${token}"` : token)));
}
