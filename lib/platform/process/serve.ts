/** Runs the embedded deployment: the store, the recurring jobs and the HTTP API in one process. */
import { randomBytes } from 'node:crypto';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { FastifyInstance } from 'fastify';
import { watchWrites } from '../cli/changes.ts';
import { addApi } from '../http/api.ts';
import type { Routes } from '../http/routes.ts';
import { LINK_MINUTES } from '../http/signed-tokens.ts';
import { issueLink } from '../http/tokens.ts';
import { bindJob, type RecurringJob } from '../queue/job.ts';
import { createTimer } from '../queue/timer.ts';
import type { Context } from './context.ts';
import { runService } from './lifecycle.ts';
import { checkStore } from './readiness.ts';
import type { ServiceContext } from './service.ts';

/** Posts to the process's own API, as a client would, and resolves to the response's body. */
export type Post = (url: string, payload?: object) => Promise<unknown>;

/** What the features contribute to the embedded deployment. */
export interface Application {
  routes: Routes[];
  createJobs(context: ServiceContext): RecurringJob[];
}

export interface ServeOptions {
  port?: number;
  host?: string;
  /** More jobs of the caller's own, which may post to the API. */
  createExtraJobs?(context: ServiceContext, post: Post): RecurringJob[];
  /** `link` opens the console. If we generated the token, the link signs in for a while, and `note` says so. */
  onListening(address: { url: string; link: string; note?: string }): unknown;
}

const TOKEN_BYTES = 24;

const tokenFile = (data: string): string => join(data, 'token');

async function loadOrCreateToken(data: string): Promise<string> {
  const file = tokenFile(data);
  const saved = (await readFile(file, 'utf8').catch(() => '')).trim();
  if (saved) return saved;
  const token = randomBytes(TOKEN_BYTES).toString('base64url');
  await mkdir(data, { recursive: true });
  await writeFile(file, `${token}\n`, { mode: 0o600 });
  return token;
}

function createPost(http: FastifyInstance, token: string): Post {
  return async (url, payload) => {
    const response = await http.inject({ method: 'POST', url, payload, headers: { authorization: `Bearer ${token}` } });
    if (response.statusCode !== 200) throw new Error(`POST ${url}: ${response.body}`);
    return response.json();
  };
}

/** Resolves when a signal has stopped the process's work and the store is closed. */
export async function serveApplication(
  application: Application,
  opened: Context,
  options: ServeOptions,
): Promise<void> {
  const { store, writes, settings: configured } = opened;
  const { port = configured.port, host = configured.host } = options;
  const token = configured.token ?? (await loadOrCreateToken(configured.data));
  const settings = { ...configured, token, port, host };

  await runService('serve', settings, async ({ http, log, metrics, stopping, onStop, readyWhen }) => {
    onStop('store', () => store.close());
    readyWhen('store', () => checkStore(store));
    const timer = createTimer(writes);
    // The readiness check writes too. It uses the store that is not watched, so that it wakes no job.
    const watched = watchWrites(store, () => writes?.emit('write'));
    const context = { ...opened, store: watched, settings, log, metrics, wake: timer.wake };
    const jobs = [
      ...application.createJobs(context),
      ...(options.createExtraJobs?.(context, createPost(http, token)) ?? []),
    ];
    // No new run starts once the signal has come, but the running ones are awaited only after the last request.
    stopping.addEventListener('abort', timer.stop);
    onStop('jobs', timer.stop);
    await addApi(http, context, application.routes);
    http.addHook('onListen', async () => {
      timer.start(jobs.map((job) => bindJob(job, context, stopping)));
      const url = http.listeningOrigin;
      const signIn = {
        link: `${url}/#token=${issueLink({ ...configured, token })}`,
        note: `The link signs you in once, within ${LINK_MINUTES} minutes. Later, use the token in ${tokenFile(settings.data)}.`,
      };
      await options.onListening({ url, ...(configured.token ? { link: url } : signIn) });
    });
  });
}
