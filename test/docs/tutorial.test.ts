/** Runs the tutorial's `console` blocks, and compares their output with the page. `npm run docs:tutorial` refreshes it. */
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packageFile } from '../../lib/base/package.ts';
import { temporaryFolder } from '../support/adkeep.ts';

const PAGE = packageFile('docs/tutorial.md');
const CONSOLE_BLOCK = /^```console\n\$ (.+)\n[\s\S]*?^```$/gm;

/** An import's id is its time, so the page shows a fixed one. */
const fixImportIds = (output: string) => output.replace(/(?<=adkeep undo )\d+/g, '1773480000000000');

function runInShell(command: string, folder: string) {
  const script = `adkeep() { "$NODE" "$BIN" "$@"; }; ${command} 2>&1`;
  const env = { PATH: process.env.PATH, NODE: process.execPath, BIN: packageFile('dist/adkeep.js') };
  const { status, stdout } = spawnSync('sh', ['-c', script], { cwd: folder, env, encoding: 'utf8' });
  expect(status, `${command}\n${stdout}`).toBe(0);
  return stdout;
}

test('the tutorial shows what its commands print', async () => {
  const folder = temporaryFolder();
  const page = readFileSync(PAGE, 'utf8');
  expect(page.match(CONSOLE_BLOCK)).toHaveLength(page.split('```console').length - 1);

  const refreshed = page.replace(CONSOLE_BLOCK, (_, command) =>
    ['```console', `$ ${command}`, fixImportIds(runInShell(command, folder)).trimEnd(), '```'].join('\n'),
  );
  await expect(refreshed, 'Run `npm run docs:tutorial`, and reread the prose').toMatchFileSnapshot(PAGE);
});
