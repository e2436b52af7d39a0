/** A real OpenID Connect provider on loopback. Its sign-in page asks only for a name. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import Provider from 'oidc-provider';
import { afterAll } from 'vitest';

const SIGN_IN_PAGE = '<!doctype html><title>Provider</title><form><label>Account <input name="account"></label></form>';

/** The provider and adkeep each need the other's address, so it listens first, and is told of its client by `register`. */
export async function startIdentityProvider(groupsByAccount: Record<string, string[]>) {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterAll(() => server.close().closeAllConnections());
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const client = { client_id: 'adkeep', client_secret: 'the-secret-of-the-client' };

  function register(redirectUri: string) {
    const provider = new Provider(issuer, {
      clients: [{ ...client, redirect_uris: [redirectUri] }],
      claims: { email: ['email'], profile: ['groups'] },
      features: { devInteractions: { enabled: false } },
      cookies: { keys: ['the-key-of-the-cookies'] },
      renderError: (context, error) => Object.assign(context, { body: error }),
      findAccount: (_, sub) => ({
        accountId: sub,
        claims: () => ({ sub, email: `${sub}@example.com`, groups: groupsByAccount[sub] }),
      }),
    });
    const handle = provider.callback();
    server.on('request', async (request, response) => {
      if (!request.url.startsWith('/interaction/')) return handle(request, response);
      const accountId = new URL(request.url, issuer).searchParams.get('account');
      if (!accountId) return response.writeHead(200, { 'content-type': 'text/html' }).end(SIGN_IN_PAGE);
      if (!groupsByAccount[accountId]) {
        return provider.interactionFinished(request, response, {
          error: 'access_denied',
          error_description: 'No such account',
        });
      }
      const grant = new provider.Grant({ accountId, clientId: client.client_id });
      grant.addOIDCScope('openid email profile');
      await provider.interactionFinished(request, response, {
        login: { accountId },
        consent: { grantId: await grant.save() },
      });
    });
  }
  const settings = {
    ADKEEP_OIDC_ISSUER: issuer,
    ADKEEP_OIDC_CLIENT_ID: client.client_id,
    ADKEEP_OIDC_CLIENT_SECRET: client.client_secret,
  };
  return { settings, register };
}
