/** Runs a long-lived process, with logs, metrics, health checks and an ordered shutdown. */
import { once } from 'node:events';
import { type FastifyInstance, fastify } from 'fastify';
import type { Logger } from 'pino';
import { UserError } from '../../base/errors.ts';
import { withTimeout } from '../../base/retry.ts';
import { malformedRequestHandlers } from '../http/malformed-requests.ts';
import { checkTokens } from '../http/tokens.ts';
import { createLog } from './log.ts';
import { createMetrics, type Metrics } from './metrics.ts';
import { createReadiness, type Readiness } from './readiness.ts';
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
  /** The service is ready while all its checks pass. */
  readyWhen: Readiness['add'];
}

/** A step that takes longer is abandoned. That is as safe as a kill, because all work can be repeated. */
const STOP_TIMEOUT_MS = 10_000;
const REQUEST_TIMEOUT_MS = 60_000;
/** Users' ids appear in paths, and may be far longer than the router's default of 100 characters. */
const MAX_PATH_PARAM_LENGTH = 16_384;

export function createHttp(settings: Settings, metrics: Metrics): FastifyInstance {
  const http = fastify({
    ...malformedRequestHandlers,
    requestTimeout: REQUEST_TIMEOUT_MS,
    routerOptions: { maxParamLength: MAX_PATH_PARAM_LENGTH },
  });
  http.addHook('onRequest', checkTokens(settings));
  http.addHook('onResponse', (request, reply, done) => {
    const labels = { route: request.routeOptions.url ?? 'other', status: reply.statusCode };
    metrics.requestSeconds.observe(labels, reply.elapsedTime / 1000);
    done();
  });
  return http;
}

function addProbes({ http, metrics }: Lifecycle, readiness: Readiness): void {
  const describe = (summary: string) => ({ schema: { summary } });
  http.get('/healthz', describe('Answers while the process lives'), async () => ({ status: 'ok' }));
  http.get('/readyz', describe('503 while something that the service needs is down'), async (_, reply) => {
    const failing = await readiness.listFailing();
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
  const stop = new AbortController();
  const readiness = createReadiness({ log, metrics }, stop.signal);
  const lifecycle: Lifecycle = {
    log,
    metrics,
    http,
    stopping: stop.signal,
    onStop: (label, step) => steps.unshift([label, step]),
    readyWhen: readiness.add,
  };
  const signal = Promise.race(['SIGTERM', 'SIGINT'].map((name) => once(process, name).then(() => name)));

  async function startUp(): Promise<void> {
    await start(lifecycle);
    addProbes(lifecycle, readiness);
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
      await withTimeout(STOP_TIMEOUT_MS, Promise.resolve().then(step)).catch((err) =>
        log.error({ err, step: label }, 'did not stop cleanly'),
      );
    }
  }
}
