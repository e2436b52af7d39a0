/** Reads ClickHouse's Native format: blocks of whole columns, so that numbers need no parsing. */
import { concatInto } from './bytes.ts';

const TYPED_ARRAYS = {
  UInt8: Uint8Array,
  UInt16: Uint16Array,
  UInt32: Uint32Array,
  Float32: Float32Array,
  Float64: Float64Array,
};
type NumberType = keyof typeof TYPED_ARRAYS;

/** Each column of numbers is a typed array, and each column of text an array of strings. */
export type Columns<Row> = { [Name in keyof Row]: Row[Name][] };

/** A direct-mapped cache, indexed by a hash of the bytes, lets a string that repeats be decoded only once. */
const STRING_CACHE_SLOTS = 1024;

/** Returns a buffer of `size` bytes that starts at offset 0 of its memory, so that any typed array can view it. */
export type Allocator = (name: string, size: number) => Buffer;

/** A buffer gets spare room, so that a slightly larger result does not allocate again. */
const GROWTH_FACTOR = 1.25;

/** Returns the same buffer whenever a name comes again, because faulting in new pages costs more than filling them. */
export function reusingAllocator(): Allocator {
  const buffers = new Map<string, Buffer>();
  return (name, size) => {
    if ((buffers.get(name)?.length ?? -1) < size)
      buffers.set(name, Buffer.allocUnsafeSlow(Math.ceil(GROWTH_FACTOR * size)));
    return (buffers.get(name) as Buffer).subarray(0, size);
  };
}

interface Cursor {
  bytes: Buffer;
  offset: number;
  cache: Array<{ start: number; size: number; text: string } | undefined>;
}

/** Reads an unsigned LEB128 integer. */
function readVarint(cursor: Cursor): number {
  let value = 0;
  for (let scale = 1; ; scale *= 128) {
    value += (cursor.bytes[cursor.offset] & 127) * scale;
    if (cursor.bytes[cursor.offset++] < 128) return value;
  }
}

function readString(cursor: Cursor): string {
  const size = readVarint(cursor);
  if (size === 0) return '';
  const { bytes, offset: start, cache } = cursor;
  const end = start + size;
  cursor.offset = end;
  // The hash uses only the length and the bytes at both ends, so a hit is confirmed by comparing every byte.
  const slot = (size + 31 * bytes[start] + 961 * bytes[end - 1] + 29_791 * bytes[end - 2]) % STRING_CACHE_SLOTS;
  const cached = cache[slot];
  if (cached?.size === size) {
    let same = 0;
    while (same < size && bytes[start + same] === bytes[cached.start + same]) same++;
    if (same === size) return cached.text;
  }
  cache[slot] = { start, size, text: bytes.toString('utf8', start, end) };
  return cache[slot].text;
}

function skipStrings(cursor: Cursor, count: number): void {
  for (let index = 0; index < count; index++) {
    const size = readVarint(cursor);
    cursor.offset += size;
  }
}

/** An array column begins with a UInt64 for each row: the number of elements up to that row's end. */
function skipArrayOffsets(cursor: Cursor, rows: number): number {
  cursor.offset += 8 * rows;
  return rows > 0 ? cursor.bytes.readUInt32LE(cursor.offset - 8) : 0;
}

/**
 * Decodes one or more results. Only String, the types above and arrays of those are read. A column of
 * arrays becomes one list of all their elements, so select their lengths too. No rows means no columns.
 * With `only`, all other columns are skipped.
 */
export function decodeColumns<Row>(
  { buffer, byteOffset, length }: Uint8Array,
  allocate: Allocator = reusingAllocator(),
  only?: keyof Row,
): Partial<Columns<Row>> {
  const cursor: Cursor = {
    bytes: Buffer.from(buffer, byteOffset, length),
    offset: 0,
    cache: new Array(STRING_CACHE_SLOTS).fill(undefined),
  };
  const texts: Record<string, string[]> = {};
  const numbers: Record<string, { type: NumberType; pieces: Uint8Array[] }> = {};
  while (cursor.offset < cursor.bytes.length) {
    const columns = readVarint(cursor);
    const rows = readVarint(cursor);
    for (let column = 0; column < columns; column++) {
      const name = readString(cursor);
      const fullType = readString(cursor);
      const isArray = fullType.startsWith('Array(');
      const type = (isArray ? fullType.slice('Array('.length, -1) : fullType) as NumberType | 'String';
      const count = isArray ? skipArrayOffsets(cursor, rows) : rows;
      if (only && name !== only) {
        if (type === 'String') skipStrings(cursor, count);
        else cursor.offset += count * TYPED_ARRAYS[type].BYTES_PER_ELEMENT;
      } else if (type === 'String') {
        texts[name] ??= [];
        const values = texts[name];
        for (let index = 0; index < count; index++) values.push(readString(cursor));
      } else {
        const size = count * TYPED_ARRAYS[type].BYTES_PER_ELEMENT;
        numbers[name] ??= { type, pieces: [] };
        numbers[name].pieces.push(cursor.bytes.subarray(cursor.offset, cursor.offset + size));
        cursor.offset += size;
      }
    }
  }
  const arrays = Object.entries(numbers).map(([name, { type, pieces }]) => {
    const { buffer, length } = concatInto(pieces, (size) => allocate(name, size));
    return [name, new TYPED_ARRAYS[type](buffer as ArrayBuffer, 0, length / TYPED_ARRAYS[type].BYTES_PER_ELEMENT)];
  });
  // A spread would give each result a new hidden class, and V8 would compile all the code that reads it again.
  return Object.fromEntries([...Object.entries(texts), ...arrays]);
}
