/** The embedded deployment: the store, the recurring jobs and the API in one process. */
import { randomBytes } from 'node:crypto';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { FastifyInstance } from 'fastify';
import { httpDestinations } from '../lib/alerts/outbox/destinations.ts';
import type { Ports } from '../lib/platform/process/context.ts';
import { runService } from '../lib/platform/process/lifecycle.ts';
import type { Service } from '../lib/platform/process/service.ts';
import { createTimer } from '../lib/platform/queue/timer.ts';
import type { Post } from '../lib/simulator/demo/jobs.ts';
import { addApi } from './api/api.ts';
import { type RecurringJob, recurringJobs } from './jobs.ts';

export interface ServeOptions {
  port?: number;
  host?: string;
  /** `link` opens the console. It holds the token only if we made that, since one that was set is a secret of the user's. */
  onListening(where: { url: string; link: string }): unknown;
  /** Jobs of the caller's, which may post to the API. */
  moreJobs?(service: Service, post: Post): RecurringJob[];
}

async function keptToken(data: string): Promise<string> {
  const file = join(data, 'token');
  const kept = (await readFile(file, 'utf8').catch(() => '')).trim();
  if (kept) return kept;
  const token = randomBytes(24).toString('base64url');
  await mkdir(data, { recursive: true });
  await writeFile(file, `${token}\n`, { mode: 0o600 });
  return token;
}

const poster =
  (http: FastifyInstance, token: string): Post =>
  async (url, payload) => {
    const response = await http.inject({ method: 'POST', url, payload, headers: { authorization: `Bearer ${token}` } });
    if (response.statusCode !== 200) throw new Error(`POST ${url}: ${response.body}`);
    return response.json();
  };

/** Resolves when a signal has stopped it, and the store is closed. */
export async function serve(ports: Ports, { port, host, onListening, moreJobs }: ServeOptions): Promise<void> {
  const given = ports.settings;
  const token = given.token ?? (await keptToken(given.data));
  const settings = { ...given, token, port: port ?? given.port, host: host ?? given.host };

  await runService('serve', settings, async ({ http, log, metrics, stopping, onStop, readyWhen }) => {
    onStop('store', () => ports.store.close());
    readyWhen('store', () => ports.store.query('SELECT 1'));
    const timer = createTimer({ log, metrics });
    const service = { ...ports, settings, log, metrics, wake: timer.wake };
    const jobs = [
      ...recurringJobs(service, httpDestinations(service)),
      ...(moreJobs?.(service, poster(http, token)) ?? []),
    ];
    onStop('jobs', timer.stop);
    stopping.addEventListener('abort', timer.stop);
    await addApi(http, service);
    http.addHook('onListen', async () => {
      timer.start(jobs);
      const url = http.listeningOrigin;
      await onListening({ url, link: given.token ? url : `${url}/#token=${token}` });
    });
  });
}
