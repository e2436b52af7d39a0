/**
 * Only one process can hold an embedded store. This puts enough of ClickHouse's HTTP protocol in front of it for the
 * official client, so that other commands use it as they would a server.
 */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { isSecret } from '../http/tokens.ts';
import type { Chdb } from './chdb.ts';

export interface Front {
  /** With the password in it. */
  url: string;
  close(): Promise<void>;
}

export interface FrontOptions {
  port?: number;
  password?: string;
}

async function answer(engine: Chdb, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const search = new URL(request.url ?? '/', 'http://front').searchParams;
  const content = Buffer.concat(await request.toArray());
  // Rows travel in the body, with their statement in the URL. Any other statement is the body.
  const text = search.get('query') ?? content.toString();
  const ending = /\sFORMAT (\w+)\s*$/.exec(text);
  const parameters = [...search].filter(([name]) => name.startsWith('param_'));
  const statement = {
    sql: text.slice(0, ending?.index),
    format: ending?.[1],
    spelled: Object.fromEntries(parameters.map(([name, value]) => [name.slice('param_'.length), value])),
    body: search.has('query') ? content : undefined,
    token: search.get('insert_deduplication_token') ?? undefined,
  };
  if (search.get('wait_end_of_query') !== '0') return void response.end(await engine.send(statement));
  await pipeline(engine.stream(statement), response, { end: false });
  response.end();
}

/** Listens on loopback. Whoever has the password can run any SQL as this user, so it is never logged. */
export async function startFront(engine: Chdb, options: FrontOptions = {}): Promise<Front> {
  const { port = 0, password = randomBytes(32).toString('hex') } = options;
  const isLogin = isSecret(`Basic ${btoa(`default:${password}`)}`);
  const server = createServer({ maxHeaderSize: 2 ** 20, requestTimeout: 0 }, (request, response) => {
    if (!isLogin(request.headers.authorization ?? '')) {
      return void response.writeHead(401).end('Wrong password.');
    }
    answer(engine, request, response).catch((error: Error) =>
      response.headersSent ? response.destroy() : response.writeHead(500).end(error.message),
    );
  });
  // A command that is busy training must not come back to a connection that we closed.
  server.keepAliveTimeout = 0;
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return {
    url: `http://default:${password}@127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}
