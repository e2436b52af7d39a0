import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { installServers } from '../../infra/servers/index.ts';

test('the alerting rules pass their promtool tests', async () => {
  await installServers();
  const args = ['test', 'rules', 'test/cluster/prometheus-rules.test.yml'];
  const { status, stdout, stderr } = spawnSync('promtool', args, { encoding: 'utf8' });
  expect(status, stdout + stderr).toBe(0);
}, 600_000);
