/** Builds the OpenAPI description, in which every operation has an id and the schemas of its responses. */
import { readFileSync } from 'node:fs';
import { fastifySwagger, type SwaggerTransform } from '@fastify/swagger';
import { camelCase, once } from 'es-toolkit';
import type { FastifyInstance } from 'fastify';
import { jsonSchemaTransform } from 'fastify-type-provider-zod';
import { packageFile } from '../../base/package.ts';
import type { JsonSchema } from '../../records/json-schema.ts';
import { describeRoute } from './routes.ts';
import { needsToken } from './tokens.ts';

const readJson = (path: string) => JSON.parse(readFileSync(packageFile(path), 'utf8'));

/** The schemas of the types that the handlers return, by route. `npm run docs` derives them from the source. */
const loadResponseSchemas = once((): Record<string, JsonSchema> => readJson('schemas/responses.json'));

const FAILURE = {
  description: 'The request was refused or failed',
  type: 'object',
  properties: { code: { type: 'string' }, message: { type: 'string' } },
  required: ['code', 'message'],
};

function describeSuccess(method: string, url: string): JsonSchema | undefined {
  const textType = url.endsWith('.csv') ? 'text/csv' : url === '/metrics' && 'text/plain';
  if (textType) return { content: { [textType]: { schema: { type: 'string' } } } };
  return loadResponseSchemas()[`${method} ${url}`];
}

/** For example, `POST /v1/models/:id/pin` is `postModelsByIdPin`. */
const buildOperationId = (method: string, url: string): string =>
  camelCase(`${method.toLowerCase()} ${url.replace('/v1/', '').replaceAll(':', 'by ')}`);

const describeOperation: SwaggerTransform = (operation) => {
  const { url, route } = operation;
  const [method] = [route.method].flat();
  const { response, ...parts } = route.config?.documented ?? {};
  const success = describeSuccess(method, url);
  const responses = { ...(success && { 200: success }), ...(response as object), default: FAILURE };
  // The round trip through JSON drops keywords whose value is undefined, on which the generator fails.
  const documented = JSON.parse(JSON.stringify({ ...parts, response: responses }));
  const security = needsToken(url) ? [{ token: [] }] : [];
  const operationId = buildOperationId(method, url);
  return { url, schema: { ...jsonSchemaTransform(operation).schema, ...documented, operationId, security } };
};

/** Call it before any route is added. */
export async function addOpenApi(http: FastifyInstance): Promise<void> {
  const { name: title, description, version } = readJson('package.json');
  await http.register(fastifySwagger, {
    openapi: {
      openapi: '3.1.0',
      info: { title, description, version },
      components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
    },
    transform: describeOperation,
  });
  const response = { 200: { type: 'object', additionalProperties: true } };
  http.get('/openapi.json', describeRoute('This description', { response }), async () => http.swagger());
}
