/** The store is ClickHouse and SQL. Each table is a module of functions that take it. */
import { Readable } from 'node:stream';
import { type EmbeddedOptions, openEmbedded } from './embedded.ts';
import type { Engine, Params } from './engine.ts';
import { migrate } from './migrate.ts';
import type { EncodedRows } from './row-binary.ts';

export interface Store {
  /** Decimals and 64-bit integers come back as numbers, times as ISO 8601, a Date as YYYY-MM-DD. */
  query<Row>(sql: string, params?: Params): Promise<Row[]>;
  /** The same, in batches, for a result too large to hold. */
  stream<Row>(sql: string, params?: Params): AsyncIterable<Row[]>;
  /** A result in a binary format, such as Native, for a worker to decode. */
  bytes(sql: string, params: Params, format: string): Promise<Uint8Array>;
  /** The same as it came, which spares a large one a copy. A chunk may end anywhere. */
  chunks(sql: string, params: Params, format: string): Promise<Uint8Array[]>;
  execute(sql: string, params?: Params): Promise<void>;
  /** Durable on return. Takes objects keyed by column, or, many times faster, what a `rowEncoder` made. */
  insert(table: string, rows: readonly object[] | EncodedRows, token?: string): Promise<void>;
  close(): Promise<void>;
}

const decoder = new TextDecoder();

/** JSON escapes the line ends inside its strings, so those that remain are between rows. */
const parseLines = <Row>(lines: string): Row[] => JSON.parse(`[${lines.trimEnd().replaceAll('\n', ',')}]`);

function storeOn(engine: Engine): Store {
  // Gathered here, since chdb needs several times a result's size to buffer it whole.
  const chunks: Store['chunks'] = (sql, params, format) =>
    Readable.from(engine.stream({ sql, params, format })).toArray();
  return {
    query: async (sql, params) => parseLines(decoder.decode(await engine.send({ sql, params, format: 'JSONEachRow' }))),

    async *stream(sql, params) {
      const chunks = engine.stream({ sql, params, format: 'JSONEachRow' });
      let unfinished = '';
      for await (const text of Readable.from(chunks, { objectMode: false }).setEncoding('utf8')) {
        const end = text.lastIndexOf('\n') + 1;
        if (end) yield parseLines(unfinished + text.slice(0, end));
        unfinished = end ? text.slice(end) : unfinished + text;
      }
    },

    chunks,
    bytes: async (...given) => Buffer.concat(await chunks(...given)),

    execute: async (sql, params) => void (await engine.send({ sql, params })),

    async insert(table, rows, token) {
      if ('bytes' in rows) {
        const sql = `INSERT INTO ${table} (${rows.columns})`;
        if (rows.bytes.length) await engine.send({ sql, format: 'RowBinary', body: rows.bytes, token });
      } else if (rows.length) {
        const lines = rows.map((row) => JSON.stringify(row, wellFormed)).join('\n');
        await engine.send({ sql: `INSERT INTO ${table}`, format: 'JSONEachRow', body: Buffer.from(lines), token });
      }
    },

    close: () => engine.close(),
  };
}

/** ClickHouse refuses JSON with half a surrogate pair. A trip through UTF-8 mends it. */
const wellFormed = (_key: string, value: unknown): unknown =>
  typeof value === 'string' && /\p{Surrogate}/u.test(value) ? Buffer.from(value).toString() : value;

export interface StoreOptions extends EmbeddedOptions {
  data: string;
  /** A server to use in place of `data`. */
  clickhouseUrl?: string;
}

/** Opens the store and brings its tables up to date. A process can have one embedded store open at a time. */
export async function openStore({ data, clickhouseUrl, ...options }: StoreOptions): Promise<Store> {
  const store = storeOn(
    clickhouseUrl ? (await import('./server.ts')).openServer(clickhouseUrl) : await openEmbedded(data, options),
  );
  try {
    await migrate(store, !clickhouseUrl);
    return store;
  } catch (error) {
    await store.close();
    throw error;
  }
}

/** Stands in for a store that is still opening, so that other work goes on meanwhile. Each statement waits for it. */
export function whenOpen(opening: Promise<Store>): Store {
  // A failure is thrown by the first statement.
  opening.catch(() => {});
  return {
    query: async (...given) => (await opening).query(...given),
    async *stream(...given) {
      yield* (await opening).stream(...given);
    },
    bytes: async (...given) => (await opening).bytes(...given),
    chunks: async (...given) => (await opening).chunks(...given),
    execute: async (...given) => (await opening).execute(...given),
    insert: async (...given) => (await opening).insert(...given),
    close: async () => (await opening).close(),
  };
}
