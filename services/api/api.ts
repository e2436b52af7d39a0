/** The HTTP API: its list of routes, and what holds for all of them. */
import { readFileSync } from 'node:fs';
import { fastifySwagger } from '@fastify/swagger';
import type { FastifyError, FastifyInstance, FastifySchema } from 'fastify';
import * as z from 'zod';
import { alertRoutes } from '../../lib/alerts/routes.ts';
import { auctionRoutes } from '../../lib/auction/routes.ts';
import { type ErrorCode, UserError } from '../../lib/base/errors.ts';
import { packageFile } from '../../lib/base/package.ts';
import { callRoutes } from '../../lib/calls/at-risk/routes.ts';
import { healthRoutes } from '../../lib/churn/monitoring/routes.ts';
import { scoreRoutes } from '../../lib/churn/scoring/routes.ts';
import { couponRoutes } from '../../lib/coupons/routes.ts';
import { fileRoutes } from '../../lib/ingest/imports/routes.ts';
import { recordRoutes } from '../../lib/ingest/routes.ts';
import { about, type Routes, readBody } from '../../lib/platform/http/routes.ts';
import { needsToken } from '../../lib/platform/http/tokens.ts';
import type { Service } from '../../lib/platform/process/service.ts';
import { modelRoutes } from '../../lib/registry/routes.ts';
import { consoleRoutes } from './console-routes.ts';

const ROUTES: Routes[] = [
  recordRoutes,
  scoreRoutes,
  alertRoutes,
  modelRoutes,
  couponRoutes,
  auctionRoutes,
  callRoutes,
  fileRoutes,
  healthRoutes,
  consoleRoutes,
];

const STATUS: Record<ErrorCode, number> = {
  usage: 400,
  invalid: 400,
  'not-found': 404,
  conflict: 409,
  'too-large': 413,
  ambiguous: 422,
  'too-little-data': 422,
};

/** Every body is JSON, whatever it is labelled: `curl -d` calls it a form. */
function readInput(http: FastifyInstance): void {
  http.removeAllContentTypeParsers();
  http.addContentTypeParser('*', { parseAs: 'buffer' }, async (_: unknown, body: Buffer) => readBody(body));
  http.setValidatorCompiler(({ schema, httpPart }) => (input) => {
    if (!(schema instanceof z.ZodType)) return true;
    const { data, error } = schema.safeParse(input);
    const faults = error?.issues.map(({ path, message }) => `${path.join('.') || httpPart}: ${message}`);
    return faults ? { error: new UserError('invalid', faults.join('; ')) } : { value: data };
  });
}

/** A failure is always {code, message}. */
function writeOutput(http: FastifyInstance, { log }: Service): void {
  http.setSerializerCompiler(() => (value) => JSON.stringify(value));
  http.setNotFoundHandler(({ method }, reply) =>
    reply.code(404).send({ code: 'not-found', message: `No ${method} route has this path. /openapi.json lists them.` }),
  );
  http.setErrorHandler((error: FastifyError | UserError, { routeOptions }, reply) => {
    const answer = (status: number, code: string, message: string) => reply.code(status).send({ code, message });
    // Fastify writes its own code over that of an error from the check of a query.
    if ('validationContext' in error) return answer(400, 'invalid', error.message);
    if (error instanceof UserError) return answer(STATUS[error.code], error.code, error.message);
    const { statusCode = 500 } = error;
    if (statusCode === 413) return answer(413, 'too-large', `The body is over ${routeOptions.bodyLimit / 2 ** 20} MB.`);
    if (statusCode < 500) return answer(statusCode, 'invalid', error.message);
    log.error({ err: error, route: routeOptions.url }, 'request failed');
    return answer(500, 'internal', 'The request failed, and the log says why. It is safe to send it again.');
  });
}

/** The trip through JSON drops keywords that are undefined, which the generator stumbles on. */
const described = (schema: FastifySchema = {}): FastifySchema =>
  Object.fromEntries(
    Object.entries(schema).map(([part, value]) => [
      part,
      value instanceof z.ZodType ? z.toJSONSchema(value, { io: 'input' }) : JSON.parse(JSON.stringify(value)),
    ]),
  );

export async function addApi(http: FastifyInstance, service: Service, routes = ROUTES): Promise<void> {
  const { name: title, description, version } = JSON.parse(readFileSync(packageFile('package.json'), 'utf8'));
  readInput(http);
  writeOutput(http, service);
  await http.register(fastifySwagger, {
    openapi: {
      openapi: '3.1.0',
      info: { title, description, version },
      components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
    },
    transform: ({ schema, url }) => ({
      url,
      schema: { ...described(schema), security: needsToken(url) ? [{ token: [] }] : [] },
    }),
  });
  http.get('/openapi.json', about('This description'), async () => http.swagger());
  for (const plugin of routes) await http.register(plugin, { ports: service });
}
