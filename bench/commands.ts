/**
 * Times the commands on simulated markets: `npx tsx bench/commands.ts 40 1000`. Each argument is a number of
 * advertisers. ADKEEP_BENCH_KEEP names a folder in which the files and stores stay, for requests.ts.
 */
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { packageFile } from '../lib/base/package.ts';

const DAYS = 70;
const SEED = 7;

/** A command loads this first, and so reports its own use of the machine when it ends. */
const REPORT_USAGE = `data:text/javascript,import { writeSync } from 'node:fs';
  import { isMainThread } from 'node:worker_threads';
  if (isMainThread) process.on('exit', () => writeSync(3, JSON.stringify(process.resourceUsage())));`;

function timeCommand(folder: string, line: string): string {
  const args = ['--import', REPORT_USAGE, packageFile('dist/adkeep.js'), ...line.split(' '), '--json'];
  const start = performance.now();
  const { status, stdout, stderr, output } = spawnSync(process.execPath, args, {
    cwd: folder,
    env: { MALLOC_ARENA_MAX: '2' },
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  if (status !== 0) throw new Error(`${line}: ${stderr}`);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(output[3] as string);
  const figures = [(performance.now() - start) / 1000, (userCPUTime + systemCPUTime) / 1e6, maxRSS / 2 ** 20];
  const [wall, cpu, memory] = figures.map((figure) => figure.toFixed(1));
  console.log(`${wall} s\t${cpu} s of CPU\t${memory} GB\t${line}`);
  return stdout;
}

for (const advertisers of process.argv.slice(2)) {
  const kept = process.env.ADKEEP_BENCH_KEEP;
  const folder = mkdtempSync(join(kept ?? tmpdir(), `adkeep-${advertisers}-`));
  const time = (line: string) => timeCommand(folder, line);
  const { files, last_day } = JSON.parse(time(`simulate . --advertisers ${advertisers} --days ${DAYS} --seed ${SEED}`));
  console.log(`${files.reports.rows} reports and ${files.actions.rows} actions`);
  time('import reports.csv actions.csv');
  time('train');
  const unitIds = JSON.parse(time('score')).map(({ unit_id }: { unit_id: string }) => unit_id);
  const others = [
    'calls',
    'backtest',
    'intents',
    'models monitor',
    `what-if ${unitIds[0]} cpc=-10%`,
    `recommend ${unitIds[0]}`,
  ];
  const lists = ['coupons preview', 'coupons report', 'calls effect', 'models', 'status', 'holds', 'imports', 'audit'];
  for (const line of [...others, ...lists, 'backup backup.zip']) time(line);
  // The commands that take something away get a copy.
  for (const line of ['restore backup.zip', `reopen ${last_day}`, `close ${last_day}`, 'erase a1 --yes'])
    time(`${line} --data copy`);
  if (!kept) rmSync(folder, { recursive: true });
}
