/** Posts each record to the webhook, signed as the Standard Webhooks specification says so that its libraries verify it. */
import { createHmac } from 'node:crypto';
import { DAY_MS } from '../../base/day.ts';
import { splitCredentials } from '../../base/url-credentials.ts';
import { type Destination, RetryLaterError } from './destination.ts';
import type { OutboxTopic } from './store.ts';

const TIMEOUT_MS = 10_000;
const MAX_CONCURRENT_REQUESTS = 8;

/** The specification's prefix for a secret that is written in base64. */
const SECRET_PREFIX = 'whsec_';

/** Retry-After holds seconds or a date. It is obeyed for a day at most, so that a wrong one cannot end all delivery. */
export function parseRetryAfter(header: string | null, now: number): number | undefined {
  if (!header) return undefined;
  const retryAt = /^\d+(\.\d+)?$/.test(header) ? now + 1000 * Number(header) : Date.parse(header);
  return retryAt > now ? Math.min(retryAt, now + DAY_MS) : undefined;
}

/** Throws unless the answer is a 2xx. Redirects are not followed, so nothing goes to an address that nobody configured. */
export async function postJson(address: string, body: string, headers: Record<string, string> = {}): Promise<void> {
  const { url, login } = splitCredentials(address);
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...login, ...headers },
    body,
    redirect: 'manual',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch((error) => {
    // The error's own text may quote the address, which is a secret.
    throw new Error(`The receiver could not be reached (${error.cause?.code ?? error.name})`);
  });
  await response.body?.cancel();
  if (response.ok) return;
  const message = `The receiver answered ${response.status}`;
  const retryAt = parseRetryAfter(response.headers.get('retry-after'), Date.now());
  throw retryAt ? new RetryLaterError(message, retryAt) : new Error(message);
}

export function signWebhook(secret: string, id: string, timestamp: string, body: string): string {
  const key = secret.startsWith(SECRET_PREFIX) ? Buffer.from(secret.slice(SECRET_PREFIX.length), 'base64') : secret;
  return `v1,${createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64')}`;
}

/** An id may hold a user's text, but a header takes only ASCII, and full stops separate the parts that are signed. */
const encodeHeaderId = (id: string): string =>
  id.replace(/[^\w:%-]+/g, (text) => Buffer.from(text).toString('hex').replace(/../g, '%$&'));

export function createWebhookDestination<Item>(
  topic: OutboxTopic<Item>,
  url: string,
  secret: string,
): Destination<Item> {
  return {
    name: `webhook-${topic.name}`,
    topic,
    receiver: 'webhook',
    group: async (entries) => entries.map((entry) => [entry]),
    concurrency: MAX_CONCURRENT_REQUESTS,
    async send([{ id, record }]) {
      const body = JSON.stringify({ type: topic.schema.name.toLowerCase(), data: record });
      const timestamp = String(Math.floor(Date.now() / 1000));
      const headerId = encodeHeaderId(id);
      await postJson(url, body, {
        'webhook-id': headerId,
        'webhook-timestamp': timestamp,
        'webhook-signature': signWebhook(secret, headerId, timestamp, body),
      });
    },
  };
}
