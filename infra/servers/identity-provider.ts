/** Stands in for an OAuth provider. Its tokens are unsigned JWTs, which a broker's default validator accepts. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

const encode = (part: object): string => Buffer.from(JSON.stringify(part)).toString('base64url');

/** A client logs in again ten seconds before its token expires, so with these it does so every few seconds. */
const LIFETIME_SECONDS = 13;

export async function startIdentityProvider() {
  const tokens: string[] = [];
  const server = createServer(async (request, response) => {
    const form = new URLSearchParams(await text(request));
    const isKnown = request.headers.authorization === `Basic ${btoa('adkeep:s%3Acret%2B')}`;
    if (!isKnown || form.get('grant_type') !== 'client_credentials') {
      return response.writeHead(401).end(JSON.stringify({ error: 'invalid_client' }));
    }
    const claims = { sub: 'adkeep', scope: form.get('scope'), exp: Date.now() / 1000 + LIFETIME_SECONDS };
    tokens.push(`${encode({ alg: 'none' })}.${encode(claims)}.`);
    response.end(JSON.stringify({ access_token: tokens.at(-1), token_type: 'Bearer', expires_in: 4 }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const env = {
    ADKEEP_OAUTH_TOKEN_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/token`,
    ADKEEP_OAUTH_CLIENT_ID: 'adkeep',
    ADKEEP_OAUTH_CLIENT_SECRET: 's:cret+',
    ADKEEP_OAUTH_SCOPE: 'kafka',
  };
  return { env, tokens, kill: () => void server.close() };
}
