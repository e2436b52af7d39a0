import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commandLine, temporaryFolder } from '../../support/adkeep.ts';

test('the demo says that it is simulated, and touches neither a store in use nor a configured server', async () => {
  const data = temporaryFolder();
  writeFileSync(join(data, 'real'), '');
  const adkeep = commandLine(data, { ADKEEP_CLICKHOUSE_URL: 'not even a URL' });
  const { stdout, status } = await adkeep.run('demo', '--advertisers', '20', '--days', '15');
  expect(status).toBe(0);
  expect(stdout).toMatch(/^A simulated marketplace[\s\S]*worth a call/);
  expect(readdirSync(data)).toEqual(['real']);
});
