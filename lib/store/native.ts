/** Reads ClickHouse's Native format: blocks of whole columns, so that numbers need no parsing. */

const ARRAYS = { UInt8: Uint8Array, UInt16: Uint16Array, Float64: Float64Array };

/** Each column of numbers is a typed array, and each column of text an array of strings. */
export type Block<Row> = { [Name in keyof Row]: ArrayLike<Row[Name]> };

/** Columns must be of String or of the types above. Results may be joined end to end. */
export function* blocksOf<Row>(data: Uint8Array): Generator<Block<Row>> {
  const bytes = Buffer.from(data.buffer, data.byteOffset, data.length);
  let at = 0;

  function count(): number {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      value += (bytes[at] & 127) * scale;
      if (bytes[at++] < 128) return value;
    }
  }

  function text(): string {
    const size = count();
    at += size;
    return size ? bytes.toString('utf8', at - size, at) : '';
  }

  function column(type: string, rows: number): ArrayLike<unknown> {
    if (type === 'String') return Array.from({ length: rows }, text);
    // A copy, since a typed array must start on a multiple of its width.
    const values = new ARRAYS[type as keyof typeof ARRAYS](rows);
    at += bytes.copy(new Uint8Array(values.buffer), 0, at, at + values.byteLength);
    return values;
  }

  while (at < bytes.length) {
    const [columns, rows] = [count(), count()];
    yield Object.fromEntries(Array.from({ length: columns }, () => [text(), column(text(), rows)])) as Block<Row>;
  }
}
