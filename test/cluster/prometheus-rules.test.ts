import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

test('the alerting rules pass their promtool tests', async () => {
  const args = ['test', 'rules', 'test/cluster/prometheus-rules.test.yml'];
  const { status, stdout, stderr } = spawnSync('promtool', args, { encoding: 'utf8' });
  expect(status, stdout + stderr).toBe(0);
}, 600_000);
