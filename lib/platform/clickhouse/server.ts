/** The engine for a ClickHouse server, or for the HTTP proxy of another process's embedded store. */
import { Readable } from 'node:stream';
import { ClickHouseLogLevel, createClient } from '@clickhouse/client';
import { UserError } from '../../base/errors.ts';
import { ENGINE_SETTINGS, type Engine, type Statement } from './engine.ts';

const MIN_VERSION = '25.8';

/** Publishing a large import is a single statement, and the server sends nothing while it runs. */
const REQUEST_TIMEOUT_MS = 600_000;

/** Buffering turns a failure half way through into an error status. Without a size, every result is buffered on disk. */
const BUFFERED = { wait_end_of_query: 1, http_response_buffer_size: '8388608' } as const;

const SERVER_INFO_SQL = `SELECT version() AS version, any(engine) AS engine FROM system.databases WHERE name = currentDatabase()`;

/** Returns the reason why a server is not supported, or undefined if it is. */
function findIncompatibility({ version, engine }: Record<string, string>): string | undefined {
  if (version.localeCompare(MIN_VERSION, 'en', { numeric: true }) < 0) {
    return `it is version ${version}, and adkeep needs ${MIN_VERSION} or later`;
  }
  // In these databases a read may miss the write before it, and an insert that equals an earlier one is dropped.
  if (engine === 'Replicated' || engine === 'Shared') {
    return `its database is ${engine}, as in ClickHouse Cloud, and adkeep needs an Atomic database on one server`;
  }
}

/** `url` may carry a user, a password and a database: https://user:password@host:8443/database. */
export function openServer(url: string): Engine {
  const client = createClient({
    url,
    application: 'adkeep',
    request_timeout: REQUEST_TIMEOUT_MS,
    max_open_connections: 32,
    // After a long computation the server has closed our idle sockets, but our own timers have not yet noticed.
    keep_alive: { eagerly_destroy_stale_sockets: true },
    // Before 25.11 the default is to end a result that fails with one more row, as if it had succeeded.
    clickhouse_settings: { ...ENGINE_SETTINGS, http_write_exception_in_output_format: 0 },
    log: { level: ClickHouseLogLevel.OFF },
  });

  async function request({ sql, params, format, body, token }: Statement, settings: object): Promise<Readable> {
    const { stream } = await client.exec({
      query: format ? `${sql}\nFORMAT ${format}` : sql,
      query_params: params,
      values: body && Readable.from([Buffer.from(body.buffer, body.byteOffset, body.length)], { objectMode: false }),
      clickhouse_settings: { ...settings, insert_deduplication_token: token },
    });
    return stream;
  }
  const send = async (statement: Statement) => Buffer.concat(await (await request(statement, BUFFERED)).toArray());

  const incompatibility = send({ sql: SERVER_INFO_SQL, format: 'JSONEachRow' })
    .then((answer) => findIncompatibility(JSON.parse(answer.toString())))
    .catch((error) => error.message.trim() || error.code);
  async function requireCompatible(): Promise<void> {
    const reason = await incompatibility;
    if (reason) throw new UserError('conflict', `Cannot use ClickHouse at ${new URL(url).origin}: ${reason}`);
  }

  return {
    send: (statement) => requireCompatible().then(() => send(statement)),

    /** A server that fails half way writes its error as the last chunk, so each chunk is held until the next. */
    async *stream(statement) {
      await requireCompatible();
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
