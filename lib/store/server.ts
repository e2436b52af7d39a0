/** The engine for a ClickHouse server, or for the front of another process's embedded store. */
import { Readable } from 'node:stream';
import { ClickHouseLogLevel, createClient } from '@clickhouse/client';
import { ENGINE_SETTINGS, type Engine, type Statement } from './engine.ts';

/** Publishing a large file is one statement, and silent while it runs. */
const LONGEST_SILENCE_MS = 600_000;

/** `url` may carry a user, a password and a database: https://user:password@host:8443/database. */
export function openServer(url: string): Engine {
  const client = createClient({
    url,
    application: 'adkeep',
    request_timeout: LONGEST_SILENCE_MS,
    max_open_connections: 32,
    clickhouse_settings: ENGINE_SETTINGS,
    log: { level: ClickHouseLogLevel.OFF },
  });

  async function request({ sql, params, format, body, token }: Statement, isWhole: boolean): Promise<Readable> {
    const { stream } = await client.exec({
      query: format ? `${sql}\nFORMAT ${format}` : sql,
      query_params: params,
      values: body && Readable.from([Buffer.from(body.buffer, body.byteOffset, body.length)], { objectMode: false }),
      // Buffering on the server turns a failure half way through a result into an error status.
      clickhouse_settings: { wait_end_of_query: isWhole ? 1 : 0, ...(token && { insert_deduplication_token: token }) },
    });
    return stream;
  }

  return {
    send: async (statement) => Buffer.concat(await (await request(statement, true)).toArray()),
    async *stream(statement) {
      yield* await request(statement, false);
    },
    close: () => client.close(),
  };
}
