export type Value = string | number | boolean | null | readonly Value[];

/**
 * The values of a statement's `{name:Type}` placeholders. A ClickHouse server takes 128 KB in each, so pass a long
 * list of ids through `inChunks`.
 */
export type Params = Record<string, Value>;

export interface Statement {
  sql: string;
  params?: Params;
  /** Of the result, or of `body`. */
  format?: string;
  /** The rows, when `sql` is a bare `INSERT INTO table (columns)`. */
  body?: Uint8Array;
  /** In a table with a deduplication window, only the first insert with this token takes effect. */
  token?: string;
}

/** ClickHouse, in this process or across HTTP. Statements may run at the same time. */
export interface Engine {
  send(statement: Statement): Promise<Uint8Array>;
  /** For a result too large to hold. A chunk may end anywhere. */
  stream(statement: Statement): AsyncIterable<Uint8Array>;
  close(): Promise<void>;
}

/** Every statement runs under these, on either engine. */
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
const CHUNK_BYTES = 125_000;

/** Two quotes and a comma take 9 bytes, and an escaped byte up to 6. At 16, a number for each id fits as well. */
const sizeInUrl = (id: string): number =>
  Math.max(16, 9 + id.length + 5 * Buffer.byteLength(id.replace(/[\w .-]+/g, '')));

/** Splits ids into lists that each fit in one parameter. */
export function inChunks(ids: Iterable<string>): string[][] {
  const chunks: string[][] = [];
  let bytes = Infinity;
  for (const id of ids) {
    const size = sizeInUrl(id);
    bytes += size;
    if (bytes > CHUNK_BYTES) {
      chunks.push([]);
      bytes = size;
    }
    chunks[chunks.length - 1].push(id);
  }
  return chunks;
}
