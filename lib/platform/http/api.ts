/** What holds for every route of the HTTP API: how bodies are parsed, and how errors look. */
import type { FastifyError, FastifyInstance } from 'fastify';
import { validatorCompiler } from 'fastify-type-provider-zod';
import { type ErrorCode, UserError } from '../../base/errors.ts';
import type { ServiceContext } from '../process/service.ts';
import { addOpenApi } from './openapi.ts';
import { parseBody, type Routes } from './routes.ts';
import { refuseUnknownParameters } from './unknown-parameters.ts';

const STATUS_BY_CODE: Record<ErrorCode, number> = {
  usage: 400,
  invalid: 400,
  'not-found': 404,
  conflict: 409,
  'too-large': 413,
  ambiguous: 422,
  'too-little-data': 422,
};

interface ErrorResponse {
  status: number;
  code: string;
  message: string;
}

function toErrorResponse(error: FastifyError | UserError, bodyLimit: number): ErrorResponse {
  if (error instanceof UserError) {
    return { status: STATUS_BY_CODE[error.code], code: error.code, message: error.message };
  }
  const { statusCode: status = 500, validation, validationContext } = error;
  if (validation) {
    const problems = validation.map(
      ({ instancePath, message }) => `${instancePath.slice(1).replaceAll('/', '.') || validationContext}: ${message}`,
    );
    return { status: 400, code: 'invalid', message: problems.join('; ') };
  }
  if (status === 413) return { status, code: 'too-large', message: `The body is over ${bodyLimit / 2 ** 20} MB.` };
  if (status === 408 || status === 429) return { status, code: 'busy', message: error.message };
  if (status < 500) return { status, code: 'invalid', message: error.message };
  const message = 'The request failed, and the log says why. It is safe to send it again.';
  return { status: 500, code: 'internal', message };
}

/** Makes the body of every failure `{code, message}`. */
function handleErrors(http: FastifyInstance, { log }: ServiceContext): void {
  http.setNotFoundHandler(({ method }, reply) =>
    reply.code(404).send({ code: 'not-found', message: `No ${method} route has this path. /openapi.json lists them.` }),
  );
  http.setErrorHandler((error: FastifyError | UserError, { routeOptions }, reply) => {
    const { status, ...body } = toErrorResponse(error, routeOptions.bodyLimit);
    if (status === 500) log.error({ err: error, route: routeOptions.url }, 'request failed');
    if (status === 429) reply.header('retry-after', 1);
    return reply.code(status).send(body);
  });
}

export async function addApi(http: FastifyInstance, context: ServiceContext, routes: Routes[]): Promise<void> {
  // Every body is parsed as JSON whatever its content type, because `curl -d` labels it as a form.
  http.removeAllContentTypeParsers();
  http.addContentTypeParser('*', { parseAs: 'buffer' }, async (_: unknown, body: Buffer) => parseBody(body));
  http.setValidatorCompiler(validatorCompiler);
  http.addHook('onRoute', refuseUnknownParameters);
  handleErrors(http, context);

  await addOpenApi(http);
  for (const plugin of routes) await http.register(plugin, { context });
}
