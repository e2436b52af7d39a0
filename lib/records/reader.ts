/**
 * Validates and normalizes records against their schema. Every record passes here, from a file, HTTP or Kafka alike.
 */
import type { AvroType, Field, RecordSchema } from '../../schemas/avro.ts';
import { type Day, formatDay, formatTime, NO_PLANNED_END } from '../base/day.ts';
import { UserError } from '../base/errors.ts';
import { memoizeLast } from '../base/memoize.ts';
import { findMisspelling } from '../base/misspellings.ts';
import { getTimeZone, type TimeZone } from '../base/time-zone.ts';
import { buildGetter, type Getter, type Mapping } from './mapping.ts';
import { isObject, readBoolean, readDay, readInstant, readNumber, readText } from './values.ts';

export const MAX_TEXT_LENGTH = 4096;
/** Larger numbers do not fit the store's decimals. */
const MAX_NUMBER = 999_999_999_999;

export interface ReaderOptions {
  timeZone?: string;
  mapping?: Mapping;
  /** Finds fields that a path cannot describe, such as the cells of a file. */
  getters?: Record<string, Getter>;
}

/** An error message quotes at most this much of a value. */
const MAX_QUOTED_LENGTH = 60;

/** Returns the normalized value, or throws a UserError. */
type Reader = (value: unknown) => unknown;

type FieldProblem = 'missing' | { quoted: string; reason: string };

/** A problem with one field. Its path is such as `candidates[2].bid`, and is empty for the record as a whole. */
class FieldError extends UserError {
  readonly path: string;
  readonly problem: FieldProblem;

  constructor(path: string, problem: FieldProblem) {
    const prefix = path && `${path}: `;
    super('invalid', problem === 'missing' ? `${path} is missing` : `${prefix}${problem.quoted} ${problem.reason}`);
    this.path = path;
    this.problem = problem;
  }
}

function reject(path: string, value: unknown, reason: string): never {
  // Only the start is quoted, so later parts are left out. A deeply nested value would otherwise overflow the stack.
  let partsLeft = MAX_QUOTED_LENGTH + 1;
  const text = JSON.stringify(value, (_, part) => {
    if (partsLeft-- > 0) return typeof part === 'bigint' ? String(part) : part;
  });
  const shown = typeof value === 'number' ? String(value) : (text ?? 'nothing');
  const quoted = shown.length > MAX_QUOTED_LENGTH ? `${shown.slice(0, MAX_QUOTED_LENGTH)}…` : shown;
  throw new FieldError(path, { quoted, reason });
}

function textReader(path: string): Reader {
  return (value) => {
    const text = readText(value);
    if (text === undefined) reject(path, value, typeof value === 'number' ? 'has lost digits' : 'is not text');
    return text.length <= MAX_TEXT_LENGTH ? text : reject(path, value, `is longer than ${MAX_TEXT_LENGTH} characters`);
  };
}

function numberReader(path: string, field: Field, isInteger: boolean): Reader {
  const { minimum = -MAX_NUMBER, maximum = MAX_NUMBER } = field;
  return (value) => {
    const number = readNumber(value) ?? reject(path, value, 'is not a number');
    if (number < minimum) reject(path, value, `is below ${minimum}`);
    if (number > maximum) reject(path, value, `is above ${maximum}`);
    return isInteger && !Number.isInteger(number) ? reject(path, value, 'is not a whole number') : number;
  };
}

const isPlannedEnd = (field: Field): boolean => field.format === 'day' && 'default' in field;

function dateReader(path: string, field: Field, zone: TimeZone): Reader {
  let today = zone.today();
  const check = (value: unknown, day: Day): void => {
    if (day < 0) reject(path, value, 'is before 1970');
    // The clock is read again only when a day seems to be in the future.
    if (day > today) today = zone.today();
    if (day > today) reject(path, value, `is after today, ${formatDay(today)}`);
  };
  if (field.format === 'time') {
    return memoizeLast((value) => {
      const instant = readInstant(value, zone) ?? reject(path, value, 'is not a time');
      check(value, zone.dayAt(instant));
      return formatTime(instant);
    });
  }
  return memoizeLast((value) => {
    const day = readDay(value, zone) ?? reject(path, value, 'is not a date');
    // A planned end may be in the future, and platforms write "no end" as a far-off year.
    if (isPlannedEnd(field)) return formatDay(day <= 0 ? NO_PLANNED_END : Math.min(day, NO_PLANNED_END));
    check(value, day);
    return formatDay(day);
  });
}

function currencyReader(path: string): Reader {
  return memoizeLast((value) => {
    const code = readText(value)?.toUpperCase() ?? '';
    return /^[A-Z]{3}$/.test(code) ? code : reject(path, value, 'is not a currency code, such as EUR');
  });
}

function signalReader(path: string, field: Field): Reader {
  const readAsNumber = numberReader(path, field, false);
  return (value) => {
    const answer = typeof value === 'number' ? undefined : readBoolean(value);
    return answer === undefined ? readAsNumber(value) : Number(answer);
  };
}

const NAME_PATTERN = /^\p{L}.{0,63}$/u;
/** Shorter names, such as "age" and "tag", often differ by one letter without being misspelt. */
const MIN_MISSPELT_LENGTH = 4;

/** Takes a symbol or a name of the user's own, which it writes in snake case. A misspelt symbol is not such a name. */
function openEnumReader(path: string, symbols: string[]): Reader {
  return (value) => {
    if (symbols.includes(value as string)) return value;
    const words =
      readText(value)
        ?.toLowerCase()
        .match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
    const name = words.join('_');
    if (symbols.includes(name)) return name;
    if (!NAME_PATTERN.test(name))
      reject(path, value, 'is not a name that starts with a letter and has at most 64 characters');
    const meant = name.length >= MIN_MISSPELT_LENGTH && findMisspelling(name, symbols);
    return meant ? reject(path, value, `looks like a misspelling of ${meant}`) : name;
  };
}

function arrayReader(path: string, { maxItems = Number.POSITIVE_INFINITY }: Field, readItem: Reader): Reader {
  return (value) => {
    if (!Array.isArray(value)) reject(path, value, 'is not a list');
    if (value.length > maxItems) reject(path, value.length, `items are more than the limit of ${maxItems}`);
    const items: unknown[] = [];
    try {
      for (const item of value) items.push(readItem(item));
    } catch (error) {
      if (!(error instanceof FieldError)) throw error;
      // One reader serves all the items, so the index is filled into its path only here.
      throw new FieldError(error.path.replace(`${path}[]`, `${path}[${items.length}]`), error.problem);
    }
    return items;
  };
}

function mapReader(path: string, { maxItems = Number.POSITIVE_INFINITY }: Field, readEntry: Reader): Reader {
  function readNamedEntry(key: string, entry: unknown): unknown {
    if (key.length > MAX_TEXT_LENGTH) reject(path, key, `is longer than ${MAX_TEXT_LENGTH} characters`);
    try {
      return readEntry(entry);
    } catch (error) {
      throw error instanceof FieldError ? new FieldError(`${path}.${key}`, error.problem) : error;
    }
  }
  return (value) => {
    if (!isObject(value)) reject(path, value, 'is not an object');
    const keys = Object.keys(value).filter((key) => value[key] !== null && value[key] !== undefined);
    if (keys.length > maxItems) reject(path, keys.length, `entries are more than the limit of ${maxItems}`);
    // Assigning is several times faster than Object.fromEntries, but would drop a key of this name.
    if (keys.includes('__proto__'))
      return Object.fromEntries(keys.map((key) => [key, readNamedEntry(key, value[key])]));
    const entries: Record<string, unknown> = {};
    for (const key of keys) entries[key] = readNamedEntry(key, value[key]);
    return entries;
  };
}

function valueReader(type: AvroType, field: Field, path: string, zone: TimeZone): Reader {
  if (Array.isArray(type)) {
    const branches = type.filter((branch) => branch !== 'null');
    const readers = branches.map((branch) => valueReader(branch, field, path, zone));
    if (branches.length === 1) return readers[0];
    const findBranch = (value: unknown): number =>
      branches.indexOf(typeof value === 'number' ? 'double' : typeof value);
    return (value) => (readers[findBranch(value)] ?? readers[0])(value);
  }
  if (field.format === 'currency') return currencyReader(path);
  if (type === 'double' && field.format === 'signal') return signalReader(path, field);
  if (type === 'string') return field.format ? dateReader(path, field, zone) : textReader(path);
  if (type === 'boolean') return (value) => readBoolean(value) ?? reject(path, value, 'is not true or false');
  if (typeof type === 'string') return numberReader(path, field, type === 'int' || type === 'long');
  switch (type.type) {
    case 'record':
      return objectReader(type, path, zone, {});
    case 'array':
      return arrayReader(path, field, valueReader(type.items, field, `${path}[]`, zone));
    case 'enum':
      if (type.default) return openEnumReader(path, type.symbols);
      return (value) =>
        type.symbols[type.symbols.indexOf(readText(value)?.toLowerCase() ?? '')] ??
        reject(path, value, `is not one of ${type.symbols.join(', ')}`);
    case 'map':
      return mapReader(path, field, valueReader(type.values, field, path, zone));
  }
}

function absentReader(field: Field, path: string): Reader {
  if (isPlannedEnd(field)) return (value) => (typeof value === 'string' ? formatDay(NO_PLANNED_END) : null);
  if (field.default === null) return () => null;
  if ('default' in field) {
    return () => (typeof field.default === 'object' ? structuredClone(field.default) : field.default);
  }
  return () => {
    throw new FieldError(path, 'missing');
  };
}

const isAbsent = (value: unknown): boolean =>
  value === undefined || value === null || (typeof value === 'string' && value.trim() === '');

const isVisibleAscii = (code: number): boolean => code > 32 && code < 127;

/** Whether it is text that has nothing to trim. Testing both ends is much cheaper than calling `trim`. */
const isTrimmedText = (value: unknown): boolean =>
  typeof value === 'string' &&
  value.length > 0 &&
  value.length <= MAX_TEXT_LENGTH &&
  isVisibleAscii(value.charCodeAt(0)) &&
  isVisibleAscii(value.charCodeAt(value.length - 1));

/** Generates a test for the usual `value` of a field, which its reader would return unchanged and so need not see. */
function generateCleanTest(field: Field): string {
  const { minimum = -MAX_NUMBER, maximum = MAX_NUMBER } = field;
  const tests = [field.type].flat().flatMap((type) => {
    if (type === 'null') return field.default === null ? 'value === null' : [];
    if (type === 'double') return `(typeof value === 'number' && value >= ${minimum} && value <= ${maximum})`;
    if (type === 'string') return field.format ? [] : 'isTrimmedText(value)';
    return typeof type === 'object' && 'symbols' in type ? type.symbols.map((name) => `value === '${name}'`) : [];
  });
  return tests.join(' || ') || 'false';
}

/**
 * Generates code that builds the record as one object literal, as avsc and Ajv do. That is several times faster than a
 * loop over the fields. Only our own schemas reach the generated code.
 */
function objectReader(schema: RecordSchema, path: string, zone: TimeZone, getters: Record<string, Getter>): Reader {
  const fieldReaders = schema.fields.map((field) => {
    const fieldPath = path ? `${path}.${field.name}` : field.name;
    const read = valueReader(field.type, field, fieldPath, zone);
    return { get: getters[field.name], read, absent: absentReader(field, fieldPath) };
  });
  const bindings = fieldReaders.map((_, index) => `{ get: get${index}, read: read${index}, absent: absent${index} }`);
  const properties = schema.fields.map((field, index) => {
    const { name } = field;
    const raw = name in getters ? `get${index}(record)` : `record.${name}`;
    const read = `isAbsent(value) ? absent${index}(value) : read${index}(value)`;
    return `${name}: (value = ${raw}, ${generateCleanTest(field)}) ? value : ${read}`;
  });
  const code = `return (record) => { let value; check(record); return { ${properties} }; };`;
  const check = (record: unknown): unknown =>
    (typeof record === 'object' && record) || reject(path, record, 'is not an object');
  const helpers = { isAbsent, isTrimmedText, check };
  return new Function(`[${bindings}]`, `{ ${Object.keys(helpers)} }`, code)(fieldReaders, helpers);
}

/**
 * Builds a function that turns a raw record into a clean one, or throws a UserError that names the field and its value.
 * Absent fields get their defaults, unknown ones are dropped, days become YYYY-MM-DD and times ISO 8601 in UTC.
 */
export function recordReader<Item>(schema: RecordSchema, options: ReaderOptions = {}): (raw: unknown) => Item {
  const { timeZone = 'UTC', mapping = {} } = options;
  const getters = Object.fromEntries(Object.entries(mapping).map(([field, paths]) => [field, buildGetter(paths)]));
  return objectReader(schema, '', getTimeZone(timeZone), { ...getters, ...options.getters }) as (raw: unknown) => Item;
}
