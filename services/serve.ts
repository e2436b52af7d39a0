/** The embedded deployment: the store, the recurring jobs and the API in one process. */
import { randomBytes } from 'node:crypto';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { openPorts } from '../lib/jobs/ports.ts';
import { type RecurringJob, recurringJobs } from '../lib/jobs/schedule.ts';
import { httpDestinations } from '../lib/outbox/destinations.ts';
import type { Service } from '../lib/service/service.ts';
import { runService } from '../lib/service/shell.ts';
import { createTimer } from '../lib/service/timer.ts';
import { addApi } from './api/api.ts';

export interface ServeOptions {
  data?: string;
  port?: number;
  host?: string;
  /** `link` opens the console. It holds the token only if we made that, since one that was set is a secret of the user's. */
  onListening(where: { url: string; link: string }): unknown;
  env?: NodeJS.ProcessEnv;
  moreJobs?(service: Service): RecurringJob[];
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

/** Resolves when a signal has stopped it. */
export async function serve({ data, port, host, env, onListening, moreJobs }: ServeOptions): Promise<void> {
  const ports = await openPorts({ data, env, share: true });
  const given = ports.settings;
  const token = given.token ?? (await keptToken(given.data));
  const settings = { ...given, token, port: port ?? given.port, host: host ?? given.host };

  await runService('serve', settings, async ({ http, log, metrics, onStop, readyWhen }) => {
    onStop('store', () => ports.store.close());
    readyWhen('store', () => ports.store.query('SELECT 1'));
    const timer = createTimer({ log, metrics });
    const service = { ...ports, settings, log, metrics, wake: timer.wake };
    const jobs = [...recurringJobs(service, httpDestinations(service)), ...(moreJobs?.(service) ?? [])];
    onStop('jobs', timer.stop);
    await addApi(http, service);
    http.addHook('onListen', async () => {
      timer.start(jobs);
      const url = http.listeningOrigin;
      await onListening({ url, link: given.token ? url : `${url}/#token=${token}` });
    });
  });
}
