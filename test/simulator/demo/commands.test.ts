import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commandLine, temporaryFolder } from '../../support/adkeep.ts';
import { eventually, startServer } from '../../support/server.ts';

test('the demo says that it is simulated, and touches neither a store in use nor a configured server', async () => {
  const data = temporaryFolder();
  writeFileSync(join(data, 'real'), '');
  const adkeep = commandLine(data, { ADKEEP_CLICKHOUSE_URL: 'not even a URL' });
  const { stdout, status } = await adkeep.run('demo', '--advertisers', '20', '--days', '15');
  expect(status).toBe(0);
  expect(stdout).toMatch(/^A simulated marketplace[\s\S]*worth a call/);
  expect(readdirSync(data)).toEqual(['real']);
});

test('the live demo has its list when it gives its link, says what is still missing, and goes on to fill it', async () => {
  const server = await startServer(undefined, {}, ['demo', '--serve', '--advertisers', '60', '--days', '60']);
  expect((await server.get('/v1/calls')).items.length).toBeGreaterThan(0);
  expect((await server.get('/v1/status')).notice).toMatch(/still being filled/);
  await eventually(async () => expect((await server.all('/v1/models')).map(({ task }) => task)).toContain('churn'));
  await server.stop('SIGINT');
});
