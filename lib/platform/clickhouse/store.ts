/** The store: one interface to ClickHouse, whether embedded or on a server. Each feature keeps its own SQL. */
import { Readable } from 'node:stream';
import { gatherChunks } from './bytes.ts';
import { type EmbeddedOptions, openEmbedded } from './embedded.ts';
import type { Engine, Params } from './engine.ts';
import { migrate } from './migrate.ts';
import type { EncodedRows } from './row-binary.ts';
import type { ServerSettings } from './topology.ts';

export interface Store {
  /** Decimals and 64-bit integers come back as numbers, times as ISO 8601, a Date as YYYY-MM-DD. */
  query<Row>(sql: string, params?: Params): Promise<Row[]>;
  /** Like `query`, but in batches, for a result that is too large to hold in memory. */
  stream<Row>(sql: string, params?: Params): AsyncIterable<Row[]>;
  /** Returns the result undecoded, in a format such as Native, so that a worker can decode it. */
  bytes(sql: string, params: Params, format: string): Promise<Uint8Array>;
  /** Like `bytes`, but as it arrives. A chunk may end in the middle of a row. */
  chunks(sql: string, params: Params, format: string): AsyncIterable<Uint8Array>;
  execute(sql: string, params?: Params): Promise<void>;
  /** The rows are durable when it resolves. It takes plain objects or, many times faster, a `rowEncoder`'s output. */
  insert(table: string, rows: readonly object[] | EncodedRows, token?: string): Promise<void>;
  close(): Promise<void>;
}

const decoder = new TextDecoder();

/** JSON escapes the line breaks inside its strings, so every line break that remains separates two rows. */
const parseLines = <Row>(lines: string): Row[] => JSON.parse(`[${lines.trimEnd().replaceAll('\n', ',')}]`);

export function createStore(engine: Engine): Store {
  const chunks: Store['chunks'] = (sql, params, format) => engine.stream({ sql, params, format });
  return {
    query: async (sql, params) => parseLines(decoder.decode(await engine.send({ sql, params, format: 'JSONEachRow' }))),

    async *stream(sql, params) {
      const chunks = engine.stream({ sql, params, format: 'JSONEachRow' });
      let partialLine = '';
      for await (const text of Readable.from(chunks, { objectMode: false }).setEncoding('utf8')) {
        const end = text.lastIndexOf('\n') + 1;
        if (end) yield parseLines(partialLine + text.slice(0, end));
        partialLine = end ? text.slice(end) : partialLine + text;
      }
    },

    chunks,
    // The chunks are collected here, because chdb needs several times a result's size to buffer it whole.
    bytes: (...args) => gatherChunks(chunks(...args)),

    execute: async (sql, params) => void (await engine.send({ sql, params })),

    async insert(table, rows, token) {
      if ('bytes' in rows) {
        const sql = `INSERT INTO ${table} (${rows.columns})`;
        const tuning = rows.keepsDuplicates ? { optimize_on_insert: 0 } : undefined;
        const { format = 'RowBinary', bytes: body } = rows;
        if (body.length) await engine.send({ sql, format, body, token, tuning });
      } else if (rows.length) {
        const lines = rows.map((row) => JSON.stringify(row, replaceLoneSurrogates)).join('\n');
        await engine.send({ sql: `INSERT INTO ${table}`, format: 'JSONEachRow', body: Buffer.from(lines), token });
      }
    },

    close: () => engine.close(),
  };
}

/** ClickHouse rejects JSON that holds a lone surrogate. Encoding it as UTF-8 replaces that with U+FFFD. */
const replaceLoneSurrogates = (_key: string, value: unknown): unknown =>
  typeof value === 'string' && /\p{Surrogate}/u.test(value) ? Buffer.from(value).toString() : value;

export interface StoreOptions extends EmbeddedOptions, Partial<ServerSettings> {
  /** The embedded store's folder, which is not used if there is a `clickhouseUrl`. */
  data: string;
}

/** Opens the store and brings its tables up to date. A process can have one embedded store open at a time. */
export async function openStore({ data, clickhouseUrl, ...options }: StoreOptions): Promise<Store> {
  const servers = clickhouseUrl && (await (await import('./topology.ts')).openTopology({ clickhouseUrl, ...options }));
  const store = createStore(servers ? servers.engine : await openEmbedded(data, options));
  try {
    await migrate(store, { acceptsScripts: !clickhouseUrl });
    return store;
  } catch (error) {
    await store.close();
    throw error;
  }
}

/** Wraps a store that is still opening, so that other work can go on meanwhile. Each statement waits for it. */
export function lazyStore(opening: Promise<Store>): Store {
  // The first statement throws the failure, so it must not count as an unhandled rejection.
  opening.catch(() => {});
  return {
    query: async (...args) => (await opening).query(...args),
    async *stream(...args) {
      yield* (await opening).stream(...args);
    },
    bytes: async (...args) => (await opening).bytes(...args),
    async *chunks(...args) {
      yield* (await opening).chunks(...args);
    },
    execute: async (...args) => (await opening).execute(...args),
    insert: async (...args) => (await opening).insert(...args),
    close: async () => (await opening).close(),
  };
}
