/** Runs a long-lived process, with logs, metrics, health checks and an ordered shutdown. */
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { type FastifyInstance, fastify } from 'fastify';
import type { Logger } from 'pino';
import { UserError } from '../../base/errors.ts';
import { checkTokens } from '../http/tokens.ts';
import { createLog } from './log.ts';
import { createMetrics, type Metrics } from './metrics.ts';
import type { Settings } from './settings.ts';

type Step = () => unknown;

export interface Lifecycle {
  log: Logger;
  metrics: Metrics;
  /** Serves /healthz, /readyz and /metrics, and checks tokens. It listens once the service has started. */
  http: FastifyInstance;
  /** Aborted when the service begins to stop. */
  stopping: AbortSignal;
  /** Steps run after the last request is answered, in the reverse of the order in which they were added. */
  onStop(label: string, step: Step): void;
  /** The service is ready while no check throws or returns false. */
  readyWhen(label: string, check: Step): void;
}

/** A step that takes longer is abandoned. That is as safe as a kill, because all work can be repeated. */
const STOP_TIMEOUT_MS = 10_000;
const CHECK_TIMEOUT_MS = 2000;
const REQUEST_TIMEOUT_MS = 60_000;
/** Users' ids appear in paths, and may be far longer than the router's default of 100 characters. */
const MAX_PATH_PARAM_LENGTH = 16_384;

function runWithTimeout(limitMs: number, step: Step): Promise<unknown> {
  // The timer is unreferenced, so that it does not delay the exit after the step has finished.
  const timeout = sleep(limitMs, undefined, { ref: false }).then(() => {
    throw new Error(`No answer in ${limitMs} ms`);
  });
  return Promise.race([Promise.resolve().then(step), timeout]);
}

function createHttp(settings: Settings, metrics: Metrics): FastifyInstance {
  const http = fastify({
    requestTimeout: REQUEST_TIMEOUT_MS,
    routerOptions: { maxParamLength: MAX_PATH_PARAM_LENGTH },
  });
  http.addHook('onRequest', checkTokens({ main: settings.token, read: settings.readToken, send: settings.sendToken }));
  http.addHook('onResponse', (request, reply, done) => {
    const labels = { route: request.routeOptions.url ?? 'other', status: reply.statusCode };
    metrics.requestSeconds.observe(labels, reply.elapsedTime / 1000);
    done();
  });
  return http;
}

function addProbes({ http, metrics }: Lifecycle, checks: Map<string, Step>): void {
  const describe = (summary: string) => ({ schema: { summary } });
  http.get('/healthz', describe('Answers while the process lives'), async () => ({ status: 'ok' }));
  http.get('/readyz', describe('503 while something that the service needs is down'), async (_, reply) => {
    const answers = await Promise.all(
      [...checks.values()].map((check) => runWithTimeout(CHECK_TIMEOUT_MS, check).catch(() => false)),
    );
    const failing = [...checks.keys()].filter((_, index) => answers[index] === false);
    return failing.length > 0 ? reply.code(503).send({ status: 'waiting', failing }) : { status: 'ok' };
  });
  http.get('/metrics', describe('Prometheus metrics'), async (_, reply) =>
    reply.type(metrics.registry.contentType).send(await metrics.registry.metrics()),
  );
}

/** Starts a service, and resolves once SIGTERM or SIGINT has stopped it. A second signal ends the process at once. */
export async function runService(
  name: string,
  settings: Settings,
  start: (lifecycle: Lifecycle) => unknown,
): Promise<void> {
  const log = createLog(name, settings.logLevel);
  const metrics = createMetrics();
  const http = createHttp(settings, metrics);
  const steps: [string, Step][] = [];
  const checks = new Map<string, Step>();
  const stop = new AbortController();
  const lifecycle: Lifecycle = {
    log,
    metrics,
    http,
    stopping: stop.signal,
    onStop: (label, step) => steps.unshift([label, step]),
    readyWhen: (label, check) => checks.set(label, check),
  };
  const signal = Promise.race(['SIGTERM', 'SIGINT'].map((name) => once(process, name).then(() => name)));

  async function startUp(): Promise<void> {
    await start(lifecycle);
    addProbes(lifecycle, checks);
    const address = await http.listen({ host: settings.host, port: settings.port }).catch((error) => {
      if (error.code !== 'EADDRINUSE') throw error;
      throw new UserError('conflict', `Port ${settings.port} is taken. Choose another with --port or ADKEEP_PORT.`);
    });
    log.info({ address }, 'listening');
  }

  try {
    // Starting may wait for a server that is down, and a signal must still be heard.
    await Promise.race([startUp(), signal]);
    log.info({ signal: await signal }, 'stopping');
  } finally {
    stop.abort();
    lifecycle.onStop('http', () => http.close());
    for (const [label, step] of steps) {
      await runWithTimeout(STOP_TIMEOUT_MS, step).catch((err) =>
        log.error({ err, step: label }, 'did not stop cleanly'),
      );
    }
  }
}
