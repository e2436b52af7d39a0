/** Runs every `*.bench.ts` in this folder, or those whose names contain one of the arguments. */
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { program } from 'commander';
import { packageFile } from '../lib/base/package.ts';
import { formatTable } from '../lib/base/text-table.ts';
import type { Benchmark, Row } from './harness.ts';

const SUFFIX = '.bench.ts';
const names = readdirSync(packageFile('bench'))
  .filter((file) => file.endsWith(SUFFIX))
  .map((file) => file.slice(0, -SUFFIX.length));

program
  .name('npm run bench --')
  .argument('[names...]', `parts of these names: ${names.join(', ')}`)
  .option('--json', 'print the rows as JSON')
  .parse();
// A whole name chooses only itself, so that `alerts` does not run `call-alerts` too.
const matches = (name: string, part: string): boolean => (names.includes(part) ? name === part : name.includes(part));
const chosen = names.filter((name) => program.args.length === 0 || program.args.some((part) => matches(name, part)));
if (chosen.length === 0) program.error(`No benchmark matches. There are: ${names.join(', ')}`, { exitCode: 2 });

const rows: Row[] = [];
for (const name of chosen) {
  console.error(`Running ${name}`);
  const folder = mkdtempSync(join(tmpdir(), 'adkeep-bench-'));
  try {
    const benchmark: Benchmark = (await import(`./${name}${SUFFIX}`)).default;
    rows.push(...(await benchmark(folder)));
  } catch (error) {
    console.error(`${name} failed:`, error);
    process.exitCode = 1;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

const formatNumber = (value: number): string => value.toLocaleString('en-US', { maximumSignificantDigits: 3 });
const tableRows = rows.map(({ name, unit, ours, peer, peer_name, ratio, goal }) => ({
  Benchmark: name,
  Unit: unit,
  Ours: formatNumber(ours),
  Peer: formatNumber(peer),
  'Peer is': peer_name,
  Ratio: ratio.toFixed(2),
  Goal: goal === null ? '' : `${goal.toFixed(2)} ${ratio >= goal ? 'met' : 'missed'}`,
}));
console.log(program.opts().json ? JSON.stringify(rows) : formatTable(tableRows));
