/** The one check that every record passes on its way in, from a file, over HTTP or from Kafka. */
import type { AvroType, Field, RecordSchema } from '../../schemas/avro.ts';
import { type Day, formatDay, formatTime } from '../base/day.ts';
import { UserError } from '../base/errors.ts';
import { rememberingLast } from '../base/memoize.ts';
import { type Zone, zoneNamed } from '../base/time-zone.ts';
import { NEVER } from '../churn/windows/history.ts';
import { type Getter, getterOf, type Mapping } from './mapping.ts';
import { isObject, readBoolean, readDay, readInstant, readNumber, readText } from './values.ts';

export const LONGEST_TEXT = 4096;
/** Larger numbers do not fit the store's decimals. */
export const LARGEST_NUMBER = 999_999_999_999;

export interface ReaderOptions {
  timeZone?: string;
  mapping?: Mapping;
  /** Finds fields that a path cannot describe, such as the cells of a file. */
  getters?: Record<string, Getter>;
}

type Reader = (value: unknown) => unknown;

function refuse(path: string, value: unknown, problem: string): never {
  const text = JSON.stringify(value, (_, part) => (typeof part === 'bigint' ? String(part) : part));
  const shown = typeof value === 'number' ? String(value) : (text ?? 'nothing');
  throw new UserError('invalid', `${path && `${path}: `}${shown.slice(0, 60)}${shown[60] ? '…' : ''} ${problem}`);
}

function textReader(path: string): Reader {
  return (value) => {
    const text = readText(value);
    if (text === undefined) refuse(path, value, typeof value === 'number' ? 'has lost digits' : 'is not text');
    return text.length <= LONGEST_TEXT ? text : refuse(path, value, `is longer than ${LONGEST_TEXT} characters`);
  };
}

function numberReader(path: string, field: Field, isWhole: boolean): Reader {
  const { minimum = -LARGEST_NUMBER, maximum = LARGEST_NUMBER } = field;
  return (value) => {
    const number = readNumber(value) ?? refuse(path, value, 'is not a number');
    if (number < minimum) refuse(path, value, `is below ${minimum}`);
    if (number > maximum) refuse(path, value, `is above ${maximum}`);
    return isWhole && !Number.isInteger(number) ? refuse(path, value, 'is not a whole number') : number;
  };
}

function dateReader(path: string, field: Field, zone: Zone): Reader {
  let today = zone.today();
  const check = (value: unknown, day: Day): void => {
    if (day < 0) refuse(path, value, 'is before 1970');
    if (day > today) today = zone.today();
    if (day > today) refuse(path, value, `is after today, ${formatDay(today)}`);
  };
  if (field.format === 'time') {
    return rememberingLast((value) => {
      const instant = readInstant(value, zone) ?? refuse(path, value, 'is not a time');
      check(value, zone.dayOf(instant));
      return formatTime(instant);
    });
  }
  // An optional day is a plan. It may lie ahead, and platforms write "no end" as a far-off year.
  const isPlan = 'default' in field;
  return rememberingLast((value) => {
    const day = readDay(value, zone) ?? refuse(path, value, 'is not a date');
    if (!isPlan) check(value, day);
    else if (day <= 0 || day >= NEVER) return null;
    return formatDay(day);
  });
}

function arrayReader(path: string, { maxItems = Number.POSITIVE_INFINITY }: Field, readItem: Reader): Reader {
  return (value) => {
    if (!Array.isArray(value)) refuse(path, value, 'is not a list');
    if (value.length > maxItems) refuse(path, value.length, `items are more than the limit of ${maxItems}`);
    const items: unknown[] = [];
    try {
      for (const item of value) items.push(readItem(item));
    } catch (error) {
      if (error instanceof UserError) error.message = error.message.replace(`${path}[]`, `${path}[${items.length}]`);
      throw error;
    }
    return items;
  };
}

function valueReader(type: AvroType, field: Field, path: string, zone: Zone): Reader {
  if (Array.isArray(type)) {
    const branches = type.filter((branch) => branch !== 'null');
    const readers = branches.map((branch) => valueReader(branch, field, path, zone));
    if (branches.length === 1) return readers[0];
    const branchOf = (value: unknown): number => branches.indexOf(typeof value === 'number' ? 'double' : typeof value);
    return (value) => (readers[branchOf(value)] ?? readers[0])(value);
  }
  if (type === 'string') return field.format ? dateReader(path, field, zone) : textReader(path);
  if (type === 'boolean') return (value) => readBoolean(value) ?? refuse(path, value, 'is not true or false');
  if (typeof type === 'string') return numberReader(path, field, type === 'int' || type === 'long');
  switch (type.type) {
    case 'record':
      return objectReader(type, path, zone, {});
    case 'array':
      return arrayReader(path, field, valueReader(type.items, field, `${path}[]`, zone));
    case 'enum':
      return (value) =>
        type.symbols[type.symbols.indexOf(readText(value)?.toLowerCase() ?? '')] ??
        refuse(path, value, `is not one of ${type.symbols.join(', ')}`);
    case 'map': {
      const read = valueReader(type.values, field, path, zone);
      return (value) => {
        if (!isObject(value)) refuse(path, value, 'is not an object');
        const present = Object.entries(value).filter(([, entry]) => entry !== null && entry !== undefined);
        return Object.fromEntries(present.map(([key, entry]) => [key, read(entry)]));
      };
    }
  }
}

function absentReader(field: Field, path: string): () => unknown {
  if (field.default === null) return () => null;
  if ('default' in field)
    return () => (typeof field.default === 'object' ? structuredClone(field.default) : field.default);
  return () => {
    throw new UserError('invalid', `${path} is missing`);
  };
}

const isAbsent = (value: unknown): boolean =>
  value === undefined || value === null || (typeof value === 'string' && value.trim() === '');

/**
 * Compiled to one object literal, as avsc and Ajv do, which is several times faster than a loop over the fields.
 * Only our own schemas' field names reach the code.
 */
function objectReader(schema: RecordSchema, path: string, zone: Zone, getters: Record<string, Getter>): Reader {
  const steps = schema.fields.map((field) => {
    const fieldPath = path ? `${path}.${field.name}` : field.name;
    const read = valueReader(field.type, field, fieldPath, zone);
    return { get: getters[field.name], read, absent: absentReader(field, fieldPath) };
  });
  const bindings = steps.map((_, at) => `{ get: get${at}, read: read${at}, absent: absent${at} }`);
  const properties = schema.fields.map(({ name }, at) => {
    const raw = name in getters ? `get${at}(record)` : `record.${name}`;
    return `${name}: isAbsent(value = ${raw}) ? absent${at}() : read${at}(value)`;
  });
  const code = `return (record) => { let value; check(record); return { ${properties} }; };`;
  const check = (record: unknown): unknown =>
    (typeof record === 'object' && record) || refuse(path, record, 'is not an object');
  return new Function(`[${bindings}]`, 'isAbsent', 'check', code)(steps, isAbsent, check);
}

/**
 * Makes a function that turns a raw record into a clean one, or throws a UserError that names the field and its value.
 * Absent fields get their defaults, unknown ones are dropped, days become YYYY-MM-DD and times ISO 8601 in UTC.
 */
export function recordReader<T>(schema: RecordSchema, options: ReaderOptions = {}): (raw: unknown) => T {
  const { timeZone = 'UTC', mapping = {} } = options;
  const getters = Object.fromEntries(Object.entries(mapping).map(([field, paths]) => [field, getterOf(paths)]));
  return objectReader(schema, '', zoneNamed(timeZone), { ...getters, ...options.getters }) as (raw: unknown) => T;
}
