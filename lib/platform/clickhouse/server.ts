/** The engine for a ClickHouse server, or for the HTTP proxy of another process's embedded store. */
import { Readable } from 'node:stream';
import { ClickHouseLogLevel, createClient } from '@clickhouse/client';
import { ENGINE_SETTINGS, type Engine, type Statement } from './engine.ts';

/** Publishing a large import is a single statement, and the server sends nothing while it runs. */
const REQUEST_TIMEOUT_MS = 600_000;

/** Buffering turns a failure half way through into an error status. Without a size, every result is buffered on disk. */
const BUFFERED = { wait_end_of_query: 1, http_response_buffer_size: '8388608' } as const;

/** `url` may carry a user, a password and a database: https://user:password@host:8443/database. */
export function openServer(url: string, topologySettings: object = {}): Engine {
  const client = createClient({
    url,
    application: 'adkeep',
    request_timeout: REQUEST_TIMEOUT_MS,
    max_open_connections: 32,
    // After a long computation the server has closed our idle sockets, but our own timers have not yet noticed.
    keep_alive: { eagerly_destroy_stale_sockets: true },
    // Before 25.11 the default is to end a result that fails with one more row, as if it had succeeded.
    clickhouse_settings: { ...ENGINE_SETTINGS, ...topologySettings, http_write_exception_in_output_format: 0 },
    log: { level: ClickHouseLogLevel.OFF },
  });

  async function request(statement: Statement, settings: object): Promise<Readable> {
    const { sql, params, format, body, token, tuning } = statement;
    const { stream } = await client.exec({
      query: format ? `${sql}\nFORMAT ${format}` : sql,
      query_params: params,
      values: body && Readable.from([Buffer.from(body.buffer, body.byteOffset, body.length)], { objectMode: false }),
      clickhouse_settings: { ...settings, ...tuning, insert_deduplication_token: token },
    });
    return stream;
  }

  return {
    send: async (statement) => Buffer.concat(await (await request(statement, BUFFERED)).toArray()),

    /** A server that fails half way writes its error as the last chunk, so each chunk is held until the next. */
    async *stream(statement) {
      const chunks = await request(statement, { wait_end_of_query: 0 });
      let held: Buffer | undefined;
      try {
        for await (const chunk of chunks) {
          if (held) yield held;
          held = chunk;
        }
      } catch (cause) {
        const [reason = (cause as Error).message] = /Code: \d+\. DB::Exception.*/.exec(String(held)) ?? [];
        throw new Error(`ClickHouse broke off a result: ${reason}`, { cause });
      }
      if (held) yield held;
    },
    close: () => client.close(),
  };
}
