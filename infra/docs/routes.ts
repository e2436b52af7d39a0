/** Generates the reference of routes from the API's OpenAPI description. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fastify } from 'fastify';
import { addApi } from '../../lib/platform/http/api.ts';
import { type Access, needsToken, resolveAccess } from '../../lib/platform/http/tokens.ts';
import { type Context, openContext } from '../../lib/platform/process/context.ts';
import { createLog } from '../../lib/platform/process/log.ts';
import { createMetrics } from '../../lib/platform/process/metrics.ts';
import { routes } from '../../services/routes.ts';
import { code, formatPage, formatTable } from './markdown.ts';

const INTRODUCTION = `A running server has the full description, with every field's type:

\`\`\`sh
curl http://127.0.0.1:8484/openapi.json
\`\`\`

[The HTTP API](http-api.md) explains access, batches, lists and errors. The main token opens every route. A name in **bold**
is required.`;

interface BodySchema {
  properties?: object;
  required?: string[];
  items?: BodySchema;
}

/** The parts of an OpenAPI operation that the page shows. */
interface Operation {
  summary: string;
  parameters?: { name: string; in: string; required?: boolean }[];
  requestBody?: { content: Record<string, { schema: BodySchema }> };
}

const formatName = (name: string, required?: boolean): string => (required ? `**${code(name)}**` : code(name));

function formatBody({ items, properties = {}, required = [] }: BodySchema): string {
  if (items) return `A list of: ${formatBody(items)}`;
  return Object.keys(properties)
    .map((name) => formatName(name, required.includes(name)))
    .join(', ');
}

function formatInputs({ parameters = [], requestBody }: Operation): string[] {
  const query = parameters.filter((parameter) => parameter.in === 'query');
  const body = Object.values(requestBody?.content ?? {})[0]?.schema ?? {};
  return [query.map(({ name, required }) => formatName(name, required)).join(', '), formatBody(body)];
}

async function listRoutes(context: Context): Promise<string[][]> {
  const http = fastify();
  // OpenAPI says only that a route needs a token, so which one is read from the route's own options.
  const accessByRoute = new Map<string, Access | undefined>();
  http.addHook('onRoute', ({ method, url, config }) => {
    accessByRoute.set(`${method} ${url.replace(/:(\w+)/g, '{$1}')}`, config?.access);
  });
  await addApi(http, { ...context, log: createLog('docs', 'silent'), metrics: createMetrics(), wake() {} }, routes);
  await http.ready();
  const paths = http.swagger().paths as Record<string, Record<string, Operation>>;
  await http.close();

  return Object.keys(paths)
    .sort()
    .flatMap((path) =>
      Object.entries(paths[path]).map(([method, operation]) => {
        const route = `${method.toUpperCase()} ${path}`;
        const token = resolveAccess(method.toUpperCase(), accessByRoute.get(route));
        return [code(route), needsToken(path) ? token : 'none', operation.summary, ...formatInputs(operation)];
      }),
    );
}

export async function renderRoutes(): Promise<string> {
  // Some routes read the store as they are registered, so they get an empty one.
  const data = mkdtempSync(join(tmpdir(), 'adkeep-docs-'));
  const context = await openContext({ data, env: {} });
  try {
    const table = formatTable(['Route', 'Access', 'Job', 'Query', 'Body'], await listRoutes(context));
    return formatPage('Routes', "each feature's routes.ts", [INTRODUCTION, table]);
  } finally {
    await context.store.close();
    rmSync(data, { recursive: true });
  }
}
