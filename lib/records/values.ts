/**
 * Reads single values from JSON, Avro, Parquet or text. Each reader returns undefined for a value that it cannot read.
 */
import { DAY_MS, type Day, MINUTE_MS, parseDay } from '../base/day.ts';
import type { TimeZone } from '../base/time-zone.ts';

/** Converts money to millionths. It rounds, because 33.3 * 1e6 falls just short of 33,300,000. */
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
  const needsConversion = typeof value === 'bigint' || (typeof value === 'string' && DECIMAL.test(value));
  const number = needsConversion ? Number(value) : value;
  if (Number.isFinite(number)) return number as number;
}

export function readBoolean(value: unknown): boolean | undefined {
  if (typeof value === 'boolean') return value;
  const text = readText(value) ?? '';
  if (/^(true|t|yes|y|1)$/i.test(text)) return true;
  if (/^(false|f|no|n|0)$/i.test(text)) return false;
}

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?$/i;

/**
 * Matches a date that needs no time zone: alone, with a local time, or with midnight, which is how databases write a
 * date.
 */
const PLAIN_DATE = /^(\d{4})-?(\d\d)-?(\d\d)(?:[T ](?:\d\d:[\d:.]+|00:00[:0.]* ?(?:Z|UTC|[+-][\d:]+)))?$/;

/** A timestamp is taken to be in whichever unit puts it between 1973 and 2286. */
const MIN_INSTANT = 1e11;
const MAX_INSTANT = 1e13;

/** An integer is taken for a count of days if that puts it between 1997 and 2069. */
const MIN_DAY_COUNT = 10_000;
const MAX_DAY_COUNT = 36_500;

const readCalendarDay = (date: string): Day | undefined => readNumber(parseDay(date));

function parseOffsetMs(offset: string): number {
  if (!/^[+-]/.test(offset)) return 0;
  const minutes = Number(offset.slice(1, 3)) * 60 + (offset.length > 3 ? Number(offset.slice(-2)) : 0);
  return (offset[0] === '-' ? -minutes : minutes) * MINUTE_MS;
}

/**
 * Reads ISO 8601, a Date, or a Unix timestamp, whose size shows whether it counts seconds, milli-, micro- or
 * nanoseconds.
 */
export function readInstant(value: unknown, zone: TimeZone): number | undefined {
  if (value instanceof Date) return readNumber(value.getTime());
  const [, date, hours = 0, minutes = 0, seconds = 0, offset] = ISO_TIME.exec(readText(value) ?? '') ?? [];
  if (date) {
    const day = readCalendarDay(date);
    if (day === undefined || Number(hours) > 23) return undefined;
    const wallTime = day * DAY_MS + Math.round((Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds)) * 1000);
    return offset ? wallTime - parseOffsetMs(offset) : zone.toInstant(wallTime);
  }
  const count = readNumber(value) ?? 0;
  const instant = [count * 1e3, count, count / 1e3, count / 1e6].find((ms) => ms >= MIN_INSTANT && ms < MAX_INSTANT);
  return instant && Math.floor(instant);
}

/**
 * Reads YYYY-MM-DD, YYYYMMDD or Avro's count of days. An instant gives the day on which it falls in the account's zone.
 */
export function readDay(value: unknown, zone: TimeZone): Day | undefined {
  if (typeof value === 'string' && /^\d{4}-\d\d-\d\d$/.test(value)) return readCalendarDay(value);
  if (typeof value === 'number' && Number.isInteger(value) && value > MIN_DAY_COUNT && value < MAX_DAY_COUNT)
    return value;
  const [, year, month, day] = PLAIN_DATE.exec(readText(value) ?? '') ?? [];
  if (year) return readCalendarDay(`${year}-${month}-${day}`);
  const instant = readInstant(value, zone);
  if (instant === undefined) return undefined;
  // Parquet and Avro libraries give a plain date as midnight in UTC, which in the Americas is still the day before.
  return typeof value !== 'string' && instant % DAY_MS === 0 ? instant / DAY_MS : zone.dayAt(instant);
}
