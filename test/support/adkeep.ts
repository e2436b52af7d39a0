/** Runs the built command, as a user would. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll } from 'vitest';
import { packageFile } from '../../lib/base/package.ts';
import { databaseFor } from './clickhouse.ts';

const scratch = mkdtempSync(join(tmpdir(), 'adkeep-test-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

/** A new, empty folder that is removed after this file's tests. */
export const temporaryFolder = () => mkdtempSync(join(scratch, 'folder-'));

/** Runs `adkeep` on a store of its own, ignoring the developer's ADKEEP_ variables. Alerts are sent however old. */
export function commandLine(data = temporaryFolder(), settings: Record<string, string> = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('ADKEEP_'));
  const database = settings.ADKEEP_CLICKHOUSE_URL ? {} : databaseFor(data);
  const env = { ...Object.fromEntries(inherited), ADKEEP_ALERT_MAX_AGE_DAYS: '100000', ...database, ...settings };
  const start = (...args: string[]) =>
    spawn(process.execPath, [packageFile('dist/adkeep.js'), '--data', data, ...args], { env });

  async function run(...args: string[]) {
    const child = start(...args);
    child.stdin.end();
    const [stdout, stderr, [status]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, 'close'),
    ]);
    return { stdout, stderr, status };
  }

  /** The result of a command that must succeed. */
  async function json(...args: string[]) {
    const { stdout, stderr, status } = await run(...args, '--json');
    if (status !== 0) throw new Error(`adkeep ${args.join(' ')} ended with status ${status}:\n${stderr}`);
    return JSON.parse(stdout);
  }

  return { data, start, run, json };
}
