/** Unwraps what Debezium and Kafka Connect write, to give a table's row before and after a change. */
import { UserError } from '../../base/errors.ts';
import { decodeDecimal, findLogicalConverter } from '../../records/logical-types.ts';
import { isObject } from '../../records/values.ts';

type Row = Record<string, unknown>;

/** An insert, a snapshot's row and a plain record have only `after`. A delete has only `before`. */
export type Change = { isDelete: false; before?: unknown; after: unknown } | { isDelete: true; before: unknown };

interface ConnectSchema {
  type: string;
  name?: string;
  parameters?: { scale?: string };
  fields?: Array<ConnectSchema & { field: string }>;
}

const AVRO_TYPES: Record<string, string> = { int32: 'int', int64: 'long' };

function applyConnectSchema({ type, name, parameters, fields }: ConnectSchema, value: unknown): unknown {
  if (fields && isObject(value)) {
    return Object.fromEntries(fields.map((schema) => [schema.field, applyConnectSchema(schema, value[schema.field])]));
  }
  if (!name || value === null || value === undefined) return value;
  // With `decimal.format=NUMERIC`, a decimal is a JSON number although its schema says bytes.
  if (type === 'bytes' && (typeof value !== 'string' || /^-?\d{16,}$/.test(value))) return value;
  const attributes = { type: AVRO_TYPES[type] ?? type, 'connect.name': name, 'connect.parameters': parameters };
  const convert = findLogicalConverter(attributes);
  return convert ? convert((type === 'bytes' ? Buffer.from(value as string, 'base64') : value) as never) : value;
}

/** By default, Kafka Connect's JSON converter sends each value together with its schema. */
export function unwrapPayload(value: unknown): unknown {
  if (!isObject(value) || !isObject(value.schema) || value.schema.type !== 'struct') return value;
  return 'payload' in value ? applyConnectSchema(value.schema as unknown as ConnectSchema, value.payload) : value;
}

/** PostgreSQL's connector sends this in the place of a long value that an update did not change. */
const UNAVAILABLE = '__debezium_unavailable_value';

function readColumn(column: unknown): unknown {
  if (column === UNAVAILABLE) return null;
  // A NUMERIC column without a declared scale is a VariableScaleDecimal, whose every value has its own.
  if (!isObject(column) || !Number.isInteger(column.scale) || typeof column.value !== 'string') return column;
  return decodeDecimal(Buffer.from(column.value, 'base64'), column.scale as number);
}

const readRow = (row: unknown): unknown =>
  isObject(row) ? Object.fromEntries(Object.entries(row).map(([name, column]) => [name, readColumn(column)])) : row;

const isEnvelope = ({ op, before, after, source }: Row): boolean =>
  typeof op === 'string' && /^[crudtm]$/.test(op) && [before, after, source].some(isObject);

/** Reads an envelope, or a row that ExtractNewRecordState has flattened. Any other value is a plain record. */
export function readChange(decoded: unknown): Change {
  const value = unwrapPayload(decoded);
  if (!isObject(value)) return { isDelete: false, after: value };
  if (isEnvelope(value)) {
    if (value.op === 't') throw new UserError('invalid', 'the table was truncated, which withdraws nothing here');
    if (value.op === 'm') throw new UserError('invalid', 'it is a logical decoding message, and not a row');
    const before = readRow(value.before);
    return value.op === 'd' ? { isDelete: true, before } : { isDelete: false, before, after: readRow(value.after) };
  }
  if (String(value.__deleted) === 'true') return { isDelete: true, before: readRow(value) };
  return { isDelete: false, after: value !== decoded || '__deleted' in value ? readRow(value) : value };
}
