/** Holds the API to its description with outside tools. They are Python's, so these tests run with the cluster's. */
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, expect, test } from 'vitest';
import { renderResponseSchemas } from '../../infra/openapi/response-schemas.ts';
import { apiPythonBin } from '../../infra/servers/index.ts';
import { signWebhook } from '../../lib/alerts/outbox/webhook.ts';
import { commandLine, temporaryFolder } from '../support/adkeep.ts';
import { startServer, TOKEN } from '../support/server.ts';

const folder = temporaryFolder();
let server: Awaited<ReturnType<typeof startServer>>;

const run = (program: string, ...args: string[]) =>
  promisify(execFile)(join(apiPythonBin, program), args, {
    cwd: folder,
    env: { PATH: `${apiPythonBin}:${process.env.PATH}`, PYTHONPATH: folder },
  }).catch((error) => Promise.reject(new Error(`${program} failed:\n${error.stdout}${error.stderr}`)));

beforeAll(async () => {
  const adkeep = commandLine();
  await adkeep.json('simulate', folder, '--advertisers', '25', '--days', '45');
  await adkeep.json('run', join(folder, 'reports.csv'), join(folder, 'actions.csv'));
  server = await startServer(adkeep.data, { ADKEEP_RETRAIN: 'false' });
}, 600_000);

test('the response schemas are those of the handlers as they are now (run `npm run docs` if not)', () => {
  expect(readFileSync('schemas/responses.json', 'utf8')).toBe(renderResponseSchemas());
});

test('every operation has an id of its own and a response schema', async () => {
  const { paths } = await server.get('/openapi.json');
  const operations = Object.values(paths).flatMap((methods) => Object.values(methods as object));
  const isDescribed = ({ responses }) =>
    responses[302] || Object.values(responses[200]?.content ?? {}).some(({ schema }) => Object.keys(schema).length > 0);
  expect(operations.filter((operation) => !isDescribed(operation)).map(({ operationId }) => operationId)).toEqual([]);
  expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(operations.length);
});

test('a generated Python client has every operation, sends reports and reads the call list', async () => {
  const options = ['--meta', 'none', '--output-path', 'adkeep_client', '--fail-on-warning'];
  await run('openapi-python-client', 'generate', '--url', `${server.url}/openapi.json`, ...options);
  const { items, as_of } = await server.get('/v1/calls?all=true&limit=3');
  const { stdout } = await run('python', join(import.meta.dirname, 'api-client.py'), server.url, TOKEN);
  expect(JSON.parse(stdout)).toEqual({
    stored: 1,
    calls: items.map(({ advertiser_id }) => advertiser_id),
    closed: as_of,
  });
});

test('schemathesis finds no server error, and no response that differs from its description', async () => {
  const checks = 'not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance';
  const { stdout } = await run(
    'schemathesis',
    ...['run', `${server.url}/openapi.json`, '--header', `Authorization: Bearer ${TOKEN}`, '--checks', checks],
    ...['--phases', 'fuzzing', '--max-examples', '3', '--no-shrink', '--seed', '1', '--suppress-health-check', 'all'],
    // These train models, which takes too long to do many times.
    ...['--exclude-path-regex', '/(backtest|train)$', '--request-timeout', '120'],
  );
  expect(Number(/Tested: (\d+)/.exec(stdout)?.[1])).toBeGreaterThan(40);
}, 600_000);

test.each(['whsec_c2VjcmV0LWluLWJhc2U2NA==', 'a plain secret'])(
  "the official verifier accepts a webhook signed with '%s'",
  async (secret) => {
    const timestamp = String(Math.floor(Date.now() / 1000));
    const body = '{"type":"alert"}';
    const headers = {
      'webhook-id': 'a',
      'webhook-timestamp': timestamp,
      'webhook-signature': signWebhook(secret, 'a', timestamp, body),
    };
    const documented = /```python\n(.*?)```/s.exec(readFileSync('docs/how-to/receive-alerts.md', 'utf8'))?.[1];
    const inputs = `secret, request_body, request_headers = ${JSON.stringify([secret, body, headers])}`;
    expect((await run('python', '-c', `${inputs}\n${documented}\nprint(event["type"])`)).stdout).toBe('alert\n');
  },
);
