/** Gets the bearer tokens with which we log in to Kafka and to the schema registry. */
import type { AuthenticationProviderArgs, Authenticator } from 'kafkajs';
import { UserError } from '../../base/errors.ts';
import { requireSetting, type Settings } from '../process/settings.ts';

export type TokenSource = () => Promise<string>;

const TIMEOUT_MS = 10_000;
/** A provider need not say how long its token lasts. */
const DEFAULT_LIFETIME_SECONDS = 60;

/** Uses the client credentials grant (RFC 6749, section 4.4), and keeps each token for half of its lifetime. */
export function createOauthTokenSource(settings: Settings): TokenSource {
  const url = new URL(requireSetting(settings, 'oauthTokenUrl'));
  const client = [requireSetting(settings, 'oauthClientId'), requireSetting(settings, 'oauthClientSecret')];
  const headers = { authorization: `Basic ${btoa(client.map(encodeURIComponent).join(':'))}` };
  const body = new URLSearchParams({ grant_type: 'client_credentials' });
  if (settings.oauthScope) body.set('scope', settings.oauthScope);
  let token: Promise<string>;
  let renewAt = 0;

  async function requestToken(): Promise<string> {
    const response = await fetch(url, { method: 'POST', headers, body, signal: AbortSignal.timeout(TIMEOUT_MS) });
    const { access_token, expires_in, error = response.statusText } = await response.json().catch(() => ({}));
    if (!response.ok || !access_token) throw new Error(`it answered ${response.status}: ${error}`);
    renewAt = Date.now() + (1000 * (Number(expires_in) || DEFAULT_LIFETIME_SECONDS)) / 2;
    return access_token;
  }

  return () => {
    if (Date.now() < renewAt) return token;
    // Connections that log in at the same time share one request.
    renewAt = Number.POSITIVE_INFINITY;
    token = requestToken().catch((error) => {
      renewAt = 0;
      throw new UserError('conflict', `No OAuth token came from ${url.origin}: ${(error.cause ?? error).message}`);
    });
    return token;
  };
}

/** The AWS SDK is large, so only those who use MSK install this package. */
const MSK_SIGNER = 'aws-msk-iam-sasl-signer-js';

/** MSK's token is a signed request, which AWS's own package makes from the usual chain of credentials. */
export function createMskTokenSource(brokers: string): TokenSource {
  const [, regionInName] = /\.kafka(?:-serverless)?\.([a-z\d-]+)\.amazonaws\.com/.exec(brokers) ?? [];
  const region = regionInName ?? process.env.AWS_REGION;
  if (!region) throw new UserError('usage', "AWS_REGION is not set, and the brokers' names do not give the region.");
  return async () => {
    const signer = await import(MSK_SIGNER).catch((error) => {
      if (error.code !== 'ERR_MODULE_NOT_FOUND') throw error;
      throw new UserError('usage', `ADKEEP_KAFKA_SASL=aws-msk-iam needs a package. Run \`npm install ${MSK_SIGNER}\`.`);
    });
    return (await signer.generateAuthToken({ region })).token;
  };
}

/** kafkajs passes SASL messages with their length in front. */
const LENGTH_BYTES = 4;

/**
 * Logs in by SASL OAUTHBEARER (RFC 7628). A broker refuses a token with a challenge that holds the reason. kafkajs's own
 * authenticator takes that for success, and then fails with nothing but a closed connection.
 */
export function createBearerAuthenticator(getToken: TokenSource, extensions: Record<string, string> = {}) {
  return ({ host, port, saslAuthenticate }: AuthenticationProviderArgs): Authenticator => ({
    async authenticate() {
      const pairs = Object.entries({ auth: `Bearer ${await getToken()}`, ...extensions });
      const message = Buffer.from(`n,,\x01${pairs.map(([name, value]) => `${name}=${value}\x01`).join('')}\x01`);
      const length = Buffer.alloc(LENGTH_BYTES);
      length.writeInt32BE(message.length);
      const refusal = await saslAuthenticate({
        request: { encode: () => Buffer.concat([length, message]) },
        response: { decode: (bytes) => bytes.subarray(LENGTH_BYTES), parse: String },
      });
      if (refusal) throw new UserError('conflict', `Kafka at ${host}:${port} refused the OAuth token: ${refusal}`);
    },
  });
}
