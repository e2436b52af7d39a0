/** One POST for each record, signed as the Standard Webhooks specification says, so that its libraries can verify it. */
import { createHmac } from 'node:crypto';
import { splitLogin } from '../../base/url-credentials.ts';
import type { Destination, Topic } from './jobs.ts';

const TIMEOUT_MS = 10_000;

/** Only a 2xx counts. A redirect is not followed, so nothing goes to an address that the operator did not give. */
export async function postJson(address: string, body: string, headers: Record<string, string> = {}): Promise<void> {
  const { url, login } = splitLogin(address);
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
  if (!response.ok) throw new Error(`The receiver answered ${response.status}`);
}

export function signature(secret: string, id: string, timestamp: string, body: string): string {
  const key = secret.startsWith('whsec_') ? Buffer.from(secret.slice('whsec_'.length), 'base64') : secret;
  return `v1,${createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64')}`;
}

export function webhook<Item>(topic: Topic<Item>, url: string, secret: string): Destination<Item> {
  return {
    name: `webhook-${topic.name}`,
    topic,
    parcels: async (entries) => entries.map((entry) => [entry]),
    concurrency: 8,
    async send([{ id, record }]) {
      const body = JSON.stringify({ type: topic.schema.name.toLowerCase(), data: record });
      const timestamp = String(Math.floor(Date.now() / 1000));
      // An id may hold a user's text. A header takes only ASCII, and full stops divide the parts that are signed.
      const headerId = id.replace(/[^\w:%-]+/g, (text) => Buffer.from(text).toString('hex').replace(/../g, '%$&'));
      await postJson(url, body, {
        'webhook-id': headerId,
        'webhook-timestamp': timestamp,
        'webhook-signature': signature(secret, headerId, timestamp, body),
      });
    },
  };
}
