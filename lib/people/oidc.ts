/** Signs a person in at an OpenID Connect provider, by the authorization code flow with PKCE. */
import * as client from 'openid-client';

export interface ProviderSettings {
  oidcIssuer?: string;
  oidcClientId?: string;
  oidcClientSecret?: string;
  oidcScopes: string;
  oidcGroupsClaim: string;
}

/** What ties the provider's answer to the browser tab that asked for it. */
export interface Flow {
  redirectUri: string;
  state: string;
  nonce: string;
  verifier: string;
}

export interface Provider {
  /** Returns the address at which the person signs in. */
  start(redirectUri: string): Promise<{ url: string; flow: Flow }>;
  /** Takes the query with which the provider sent the person back, and returns its claims about them. */
  finish(flow: Flow, query: string): Promise<Record<string, unknown>>;
}

const TIMEOUT_SECONDS = 10;

export async function discoverProvider(settings: ProviderSettings): Promise<Provider> {
  const { oidcIssuer = '', oidcClientId = '', oidcClientSecret, oidcScopes, oidcGroupsClaim } = settings;
  const issuer = new URL(oidcIssuer);
  const authentication = oidcClientSecret ? client.ClientSecretBasic(oidcClientSecret) : client.None();
  const config = await client.discovery(issuer, oidcClientId, undefined, authentication, {
    timeout: TIMEOUT_SECONDS,
    // The settings allow plain HTTP only on loopback.
    execute: issuer.protocol === 'http:' ? [client.allowInsecureRequests] : [],
  });

  return {
    async start(redirectUri) {
      const verifier = client.randomPKCECodeVerifier();
      const flow = { redirectUri, verifier, state: client.randomState(), nonce: client.randomNonce() };
      const url = client.buildAuthorizationUrl(config, {
        redirect_uri: redirectUri,
        scope: oidcScopes,
        state: flow.state,
        nonce: flow.nonce,
        code_challenge: await client.calculatePKCECodeChallenge(verifier),
        code_challenge_method: 'S256',
      });
      return { url: url.href, flow };
    },

    async finish({ redirectUri, state, nonce, verifier }, query) {
      const callback = Object.assign(new URL(redirectUri), { search: query });
      const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
      const tokens = await client.authorizationCodeGrant(config, callback, checks);
      // Expecting a nonce makes the library require an ID token.
      const claims = tokens.claims() as client.IDToken;
      // Some providers put the address and the groups in the ID token, and others only in the UserInfo response.
      if ((claims.email && claims[oidcGroupsClaim]) || !config.serverMetadata().userinfo_endpoint) return claims;
      return { ...(await client.fetchUserInfo(config, tokens.access_token, claims.sub)), ...claims };
    },
  };
}
