/** Runs the command line on @tensorflow/tfjs-node, which infra/tfjs-node.sh builds. */
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { packageFile } from '../../lib/base/package.ts';
import { commandLine, temporaryFolder } from '../support/adkeep.ts';

const NODE_PATH = String(execFileSync(packageFile('infra/tfjs-node.sh'), { stdio: ['ignore', 'pipe', 2] })).trim();
const NATIVE = { NODE_PATH, ADKEEP_RUNTIME: 'tensorflow' };

async function loadRisks(adkeep) {
  const { stdout, stderr } = await adkeep.run('score', '--format', 'jsonl');
  expect(stdout, stderr).not.toBe('');
  const scores = stdout.trim().split('\n').map(JSON.parse);
  return scores.toSorted((a, b) => a.unit_id.localeCompare(b.unit_id)).map(({ churn_risk }) => churn_risk);
}

function expectAlike(first, second, tolerance) {
  expect(first.length).toBeGreaterThan(50);
  expect(second.length).toBe(first.length);
  expect(Math.max(...first.map((risk, at) => Math.abs(risk - second[at])))).toBeLessThan(tolerance);
}

it('scores with a model from the kernels, and trains one that the kernels score alike', async () => {
  const files = temporaryFolder();
  const kernels = commandLine();
  const native = commandLine(undefined, NATIVE);
  await kernels.json('simulate', files, '--advertisers', '30', '--days', '45');
  for (const adkeep of [kernels, native]) {
    await adkeep.json('import', join(files, 'reports.csv'), join(files, 'actions.csv'));
    await adkeep.json('train', '--window', '2');
  }
  const crossed = commandLine(undefined, NATIVE);
  const copy = join(temporaryFolder(), 'backup');
  await kernels.json('backup', copy);
  await crossed.json('restore', copy);

  const expected = await loadRisks(kernels);
  expectAlike(await loadRisks(crossed), expected, 0.001);
  // Two hundred steps let rounding errors grow.
  expectAlike(await loadRisks(commandLine(native.data)), expected, 0.05);
});
