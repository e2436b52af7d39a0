/** Parses JSON without rounding long integers, which platforms such as Meta use as ids. */
import { UserError } from '../base/errors.ts';

/** A quick test for 16 digits in a row. V8 runs it faster with the digits written out than with `{16}`. */
const SIXTEEN_DIGITS = new RegExp(`[^.\\d]${'\\d'.repeat(16)}`);
const LONG_INTEGER_VALUE = /[:,[]\s*-?\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

const quoteLongInteger = (token: string): string => (/^-?\d{16,}$/.test(token) ? `"${token}"` : token);

/**
 * Works as JSON.parse does, except that an integer of 16 or more digits becomes a string. Such integers are quoted in
 * the text, because Node 20 does not show a reviver the source of a number. Invalid JSON throws a SyntaxError.
 */
export function parseJson(text: string): unknown {
  const value = JSON.parse(text);
  if (!SIXTEEN_DIGITS.test(text) || !LONG_INTEGER_VALUE.test(text)) return value;
  return JSON.parse(text.replace(STRING_OR_NUMBER, quoteLongInteger));
}

export const MAX_BATCH_RECORDS = 100_000;

/** A full batch of records that have every field stays well below both of these. */
const MAX_CONTAINERS = 1_000_000;
const MAX_VALUES = 4_000_000;

const [QUOTE, BACKSLASH, COMMA, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\,[]{}');

/**
 * Refuses JSON that has too many parts, without parsing it. Parsed, `[{},{},…]` takes some fifty times its size in
 * memory, so a limit on bytes is not enough.
 */
export function checkJsonSize(bytes: Uint8Array): void {
  // A record takes at least two bytes, so a shorter text cannot be over any limit.
  if (bytes.length < 2 * MAX_BATCH_RECORDS) return;
  let depth = 0;
  let records = 1;
  let containers = 0;
  let values = 0;
  for (let position = 0; position < bytes.length; position++) {
    const byte = bytes[position];
    if (byte === QUOTE) {
      while (++position < bytes.length && bytes[position] !== QUOTE) if (bytes[position] === BACKSLASH) position++;
    } else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) {
      depth++;
      if (++containers > MAX_CONTAINERS) refuse(`JSON may hold at most ${MAX_CONTAINERS} objects and arrays.`);
    } else if (byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) {
      depth--;
    } else if (byte === COMMA) {
      if (depth === 1 && ++records > MAX_BATCH_RECORDS) refuse(`A batch holds at most ${MAX_BATCH_RECORDS} records.`);
      if (++values > MAX_VALUES) refuse(`JSON may hold at most ${MAX_VALUES} values.`);
    }
  }
}

function refuse(message: string): never {
  throw new UserError('too-large', message);
}
