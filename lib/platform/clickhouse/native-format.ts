/** Reads ClickHouse's Native format: blocks of whole columns, so that numbers need no parsing. */
import { joined } from './bytes.ts';

const ARRAYS = {
  UInt8: Uint8Array,
  UInt16: Uint16Array,
  UInt32: Uint32Array,
  Float32: Float32Array,
  Float64: Float64Array,
};
type NumberType = keyof typeof ARRAYS;

/** Each column of numbers is a typed array, and each column of text an array of strings. */
export type Columns<Row> = { [Name in keyof Row]: Row[Name][] };

/** Texts that repeat are decoded once. Each has a slot, by its hash, until another takes it. */
const SLOTS = 1024;

/** Gives room for so many bytes, starting on a multiple of 8 as a typed array must. */
export type Memory = (name: string, size: number) => Buffer;

/** Gives the same room whenever a name comes again. Touching new pages costs more than filling them. */
export function reusedMemory(): Memory {
  const rooms = new Map<string, Buffer>();
  return (name, size) => {
    if ((rooms.get(name)?.length ?? -1) < size) rooms.set(name, Buffer.allocUnsafeSlow(Math.ceil(1.25 * size)));
    return (rooms.get(name) as Buffer).subarray(0, size);
  };
}

interface Cursor {
  bytes: Buffer;
  at: number;
  seen: Array<{ start: number; size: number; text: string } | undefined>;
}

function count(cursor: Cursor): number {
  let value = 0;
  for (let scale = 1; ; scale *= 128) {
    value += (cursor.bytes[cursor.at] & 127) * scale;
    if (cursor.bytes[cursor.at++] < 128) return value;
  }
}

function text(cursor: Cursor): string {
  const size = count(cursor);
  if (size === 0) return '';
  const { bytes, at: start, seen } = cursor;
  const end = start + size;
  cursor.at = end;
  // The length and the two ends tell most texts apart, and the rest is compared.
  const slot = (size + 31 * bytes[start] + 961 * bytes[end - 1] + 29_791 * bytes[end - 2]) % SLOTS;
  const known = seen[slot];
  if (known?.size === size) {
    let same = 0;
    while (same < size && bytes[start + same] === bytes[known.start + same]) same++;
    if (same === size) return known.text;
  }
  seen[slot] = { start, size, text: bytes.toString('utf8', start, end) };
  return seen[slot].text;
}

/** The chunks of results, end to end. Columns must be of String or of the types above. With no rows, there are none. */
export function columnsIn<Row>(chunks: Uint8Array[], memory: Memory = reusedMemory()): Partial<Columns<Row>> {
  const cursor: Cursor = {
    bytes: joined(chunks, (size) => memory('', size)),
    at: 0,
    seen: new Array(SLOTS).fill(undefined),
  };
  const texts: Record<string, string[]> = {};
  const numbers: Record<string, { type: NumberType; pieces: Uint8Array[] }> = {};
  while (cursor.at < cursor.bytes.length) {
    const [columns, rows] = [count(cursor), count(cursor)];
    for (let column = 0; column < columns; column++) {
      const [name, type] = [text(cursor), text(cursor) as NumberType | 'String'];
      if (type === 'String') {
        texts[name] ??= [];
        for (let row = 0, values = texts[name]; row < rows; row++) values.push(text(cursor));
      } else {
        const size = rows * ARRAYS[type].BYTES_PER_ELEMENT;
        numbers[name] ??= { type, pieces: [] };
        numbers[name].pieces.push(cursor.bytes.subarray(cursor.at, cursor.at + size));
        cursor.at += size;
      }
    }
  }
  const arrays = Object.entries(numbers).map(([name, { type, pieces }]) => {
    const { buffer, length } = joined(pieces, (size) => memory(name, size));
    return [name, new ARRAYS[type](buffer as ArrayBuffer, 0, length / ARRAYS[type].BYTES_PER_ELEMENT)];
  });
  return { ...texts, ...Object.fromEntries(arrays) };
}
