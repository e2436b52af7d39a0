/** What the embedded engine and a ClickHouse server have in common: statements, settings and limits. */
export type Value = string | number | boolean | null | readonly Value[];

/**
 * The values of a statement's `{name:Type}` placeholders. A ClickHouse server takes 128 KB in each, so pass a long
 * list of ids through `chunkIds`.
 */
export type Params = Record<string, Value>;

export interface Statement {
  sql: string;
  params?: Params;
  /** The format of the result, or of `body` in an insert. */
  format?: string;
  /** The rows, when `sql` is a bare `INSERT INTO table (columns)`. */
  body?: Uint8Array;
  /** In a table with a deduplication window, only the first insert with this token takes effect. */
  token?: string;
  /** Settings of an insert that affect only its speed. */
  tuning?: Record<string, number>;
}

/** ClickHouse, in this process or across HTTP. Statements may run at the same time. */
export interface Engine {
  send(statement: Statement): Promise<Uint8Array>;
  /** Streams a result that is too large to hold in memory. A chunk may end in the middle of a row. */
  stream(statement: Statement): AsyncIterable<Uint8Array>;
  close(): Promise<void>;
}

/** Every statement runs with these settings, on either engine. */
export const ENGINE_SETTINGS = {
  // An insert that has returned is on disk.
  async_insert: 0,
  date_time_input_format: 'best_effort',
  date_time_output_format: 'iso',
  output_format_json_quote_64bit_integers: 0,
  // Large sums and sorts spill to disk, and large inserts go in blocks, so memory does not grow with the data.
  min_insert_block_size_bytes: '67108864',
  max_bytes_before_external_group_by: '134217728',
  max_bytes_before_external_sort: '134217728',
} as const;

/** A server's `http_max_field_value_size` is 131,072 bytes, counted while the value is still percent-encoded. */
const MAX_PARAMETER_BYTES = 125_000;

/**
 * An upper bound on an id's size in a URL. Its quotes and comma take 9 bytes, and an escaped byte takes up to 6. The
 * minimum of 16 ensures that a parallel list with one number for each id fits too.
 */
const estimateUrlBytes = (id: string): number =>
  Math.max(16, 9 + id.length + 5 * Buffer.byteLength(id.replace(/[\w .-]+/g, '')));

/** Splits ids into lists that each fit in one parameter. */
export function chunkIds(ids: Iterable<string>): string[][] {
  const chunks: string[][] = [];
  let bytes = Infinity;
  for (const id of ids) {
    const size = estimateUrlBytes(id);
    bytes += size;
    if (bytes > MAX_PARAMETER_BYTES) {
      chunks.push([]);
      bytes = size;
    }
    chunks[chunks.length - 1].push(id);
  }
  return chunks;
}
