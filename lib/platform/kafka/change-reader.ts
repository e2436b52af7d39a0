/** Decides which records a message stands for: a new version, a withdrawal, or both if a row's key has changed. */
import { isDeepStrictEqual } from 'node:util';
import { UserError } from '../../base/errors.ts';
import { type Getter, type Mapping, pathGetter } from '../../records/mapping.ts';
import { recordReader } from '../../records/reader.ts';
import { readNumber } from '../../records/values.ts';
import type { Input } from '../inputs/input.ts';
import { type Change, readChange } from './debezium.ts';

export interface ChangeReader {
  parse(decoded: unknown): Change;
  /** Maps and validates, and throws a UserError for a change that is not valid. */
  read(change: Change): unknown[];
}

export interface FieldRules {
  timeZone: string;
  mapping: Mapping;
  getters?: Record<string, Getter>;
}

/** Where the database's log has no old value for a column, Debezium writes null, or else its type's zero. */
const isPlaceholder = (value: unknown): boolean =>
  value === null || value === '' || value === 0 || String(value).startsWith('1970-01-01');

/** A number that is not negative begins with one of these letters in base64. */
const BASE64_DECIMAL = /^(?=[A-Za-f])(?:[A-Za-z\d+/]{4})*(?:[A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/;

export function createChangeReader({ name, schema, withdrawal }: Input, rules: FieldRules): ChangeReader {
  const { mapping } = rules;
  const readRecord = recordReader(schema, rules);
  const listColumns = (field: string): string[] => mapping[field] ?? [field];
  const isMoney = (field: { format?: string }): boolean => field.format === 'money';
  const moneyColumns = schema.fields.filter(isMoney).flatMap((field) => listColumns(field.name));

  const { key = [], optionalKey = [], blank = {} } = withdrawal ?? {};
  const identityFields = schema.fields.filter((field) => [...key, ...optionalKey].includes(field.name));
  const readIdentity = recordReader<object>({ ...schema, fields: identityFields }, rules);
  const readUnmapped = recordReader(schema, { timeZone: rules.timeZone });

  /** A row that has money is whole. One that has none may be only a primary key, with placeholders around it. */
  function findMissingColumn(row: unknown): string | undefined {
    if (moneyColumns.some((column) => readNumber(pathGetter(column)(row)))) return undefined;
    const isMissing = (field: string, column: string): boolean => {
      const value = pathGetter(column)(row);
      if (value !== undefined) return isPlaceholder(value);
      return field in mapping || schema.fields.some((other) => other.name === field && !('default' in other));
    };
    return key.flatMap((field) => listColumns(field).filter((column) => isMissing(field, column)))[0];
  }

  function readWithdrawal(row: unknown): unknown {
    if (!withdrawal) throw new UserError('invalid', `it is a delete, and ${name} cannot be withdrawn`);
    const missing = findMissingColumn(row);
    if (!missing) return readUnmapped({ ...readIdentity(row), ...blank });
    const advice = 'Send whole old rows: in PostgreSQL, set REPLICA IDENTITY FULL on the table';
    throw new UserError('invalid', `the delete does not give the row's "${missing}". ${advice}`);
  }

  /** An old row that cannot be read was never stored, or is only a key that has not changed. */
  function findMovedRow(before: unknown, after: unknown): unknown[] {
    try {
      return isDeepStrictEqual(readIdentity(before), readIdentity(after)) ? [] : [readWithdrawal(before)];
    } catch (error) {
      if (error instanceof UserError) return [];
      throw error;
    }
  }

  function readNewRow(row: unknown): unknown {
    try {
      return readRecord(row);
    } catch (error) {
      const isEncoded = (value: unknown): boolean => typeof value === 'string' && BASE64_DECIMAL.test(value);
      const column = moneyColumns.find((path) => isEncoded(pathGetter(path)(row)));
      if (!column) throw error;
      const advice = 'set decimal.handling.mode=string in Debezium, or send schemas';
      throw new UserError('invalid', `${(error as Error).message}. If "${column}" is a decimal in base64, ${advice}`);
    }
  }

  // A mapping that reaches into the envelope by itself is given the message as it is.
  const readsEnvelope = Object.values(mapping).some((paths) => paths.some((path) => /^(after|payload)\./.test(path)));
  return {
    parse: readsEnvelope ? (after) => ({ isDelete: false, after }) : readChange,
    read(change) {
      if (change.isDelete) return [readWithdrawal(change.before)];
      const record = readNewRow(change.after);
      return withdrawal && change.before ? [...findMovedRow(change.before, change.after), record] : [record];
    },
  };
}
