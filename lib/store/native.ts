/** Reads ClickHouse's Native format: blocks of whole columns, so that numbers need no parsing. */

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

/** Joins the blocks of some results. Columns must be of String or of the types above. With no rows, there are none. */
export function columnsIn<Row>(results: Uint8Array[]): Partial<Columns<Row>> {
  const texts: Record<string, string[]> = {};
  const numbers: Record<string, { type: NumberType; pieces: Uint8Array[] }> = {};
  for (const result of results) {
    const bytes = Buffer.from(result.buffer, result.byteOffset, result.length);
    const seen = Array.from({ length: SLOTS }, () => ({ start: 0, size: 0, text: '' }));
    let at = 0;

    const count = (): number => {
      let value = 0;
      for (let scale = 1; ; scale *= 128) {
        value += (bytes[at] & 127) * scale;
        if (bytes[at++] < 128) return value;
      }
    };
    const text = (): string => {
      const size = count();
      const start = at;
      let [hash, same] = [0, 0];
      for (; at < start + size; at++) hash = (Math.imul(hash, 31) + bytes[at]) | 0;
      const slot = seen[hash & (SLOTS - 1)];
      while (same < size && bytes[start + same] === bytes[slot.start + same]) same++;
      if (same < size || slot.size !== size)
        Object.assign(slot, { start, size, text: bytes.toString('utf8', start, at) });
      return slot.text;
    };

    while (at < bytes.length) {
      const [columns, rows] = [count(), count()];
      for (let column = 0; column < columns; column++) {
        const [name, type] = [text(), text() as NumberType | 'String'];
        if (type === 'String') {
          texts[name] ??= [];
          for (let row = 0, values = texts[name]; row < rows; row++) values.push(text());
        } else {
          const size = rows * ARRAYS[type].BYTES_PER_ELEMENT;
          numbers[name] ??= { type, pieces: [] };
          numbers[name].pieces.push(bytes.subarray(at, at + size));
          at += size;
        }
      }
    }
  }
  // Buffer.concat starts on a multiple of 8, as a typed array must.
  const arrays = Object.entries(numbers).map(([name, { type, pieces }]) => {
    const { buffer, byteOffset, length } = Buffer.concat(pieces);
    return [name, new ARRAYS[type](buffer as ArrayBuffer, byteOffset, length / ARRAYS[type].BYTES_PER_ELEMENT)];
  });
  return { ...texts, ...Object.fromEntries(arrays) };
}
