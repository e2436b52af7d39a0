/**
 * An HTTP proxy for the embedded store, which only one process can open. It speaks enough of ClickHouse's protocol for
 * the official client, so that other commands can use the store as they would a server.
 */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { createSecretMatcher } from '../http/tokens.ts';
import type { Chdb } from './chdb.ts';

export interface HttpProxy {
  /** The URL includes the password. */
  url: string;
  close(): Promise<void>;
}

async function handleRequest(engine: Chdb, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const search = new URL(request.url ?? '/', 'http://localhost').searchParams;
  const requestBody = Buffer.concat(await request.toArray());
  // An insert has its statement in the URL and its rows in the body. Any other statement is sent as the body.
  const text = search.get('query') ?? requestBody.toString();
  const formatClause = /\sFORMAT (\w+)\s*$/.exec(text);
  const parameters = [...search].filter(([name]) => name.startsWith('param_'));
  const statement = {
    sql: text.slice(0, formatClause?.index),
    format: formatClause?.[1],
    rawParams: Object.fromEntries(parameters.map(([name, value]) => [name.slice('param_'.length), value])),
    body: search.has('query') ? requestBody : undefined,
    token: search.get('insert_deduplication_token') ?? undefined,
  };
  if (search.get('wait_end_of_query') !== '0') return void response.end(await engine.send(statement));
  await pipeline(engine.stream(statement), response, { end: false });
  response.end();
}

/** Listens on loopback. Whoever has the password can run any SQL as this user, so it is never logged. */
export async function startHttpProxy(engine: Chdb): Promise<HttpProxy> {
  const password = randomBytes(32).toString('hex');
  const isAuthorized = createSecretMatcher(`Basic ${btoa(`default:${password}`)}`);
  const server = createServer({ maxHeaderSize: 2 ** 20, requestTimeout: 0 }, (request, response) => {
    if (!isAuthorized(request.headers.authorization ?? '')) {
      return void response.writeHead(401).end('Wrong password.');
    }
    handleRequest(engine, request, response).catch((error: Error) =>
      response.headersSent ? response.destroy() : response.writeHead(500).end(error.message),
    );
  });
  // A command that is busy training must not come back to a connection that we closed.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://default:${password}@127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}
