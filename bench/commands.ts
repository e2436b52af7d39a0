/**
 * Times the commands and the API on simulated markets: `npx tsx bench/commands.ts 40 1000`. Each argument is a number of
 * advertisers. ADKEEP_BENCH_KEEP names a folder in which the files and stores stay.
 */
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { formatDay, parseDay } from '../lib/base/day.ts';
import { packageFile } from '../lib/base/package.ts';
import { addApi } from '../lib/platform/http/api.ts';
import { openContext } from '../lib/platform/process/context.ts';
import { createHttp } from '../lib/platform/process/lifecycle.ts';
import { createLog } from '../lib/platform/process/log.ts';
import { createMetrics } from '../lib/platform/process/metrics.ts';
import { routes } from '../services/routes.ts';

const DAYS = 70;
const SEED = 7;
const TOKEN = 'the-token-of-this-benchmark';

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

/** The requests are injected, and the recurring jobs do not run beside them. Each is timed on its second round. */
async function timeRequests(data: string, unitIds: string[], lastDay: number): Promise<void> {
  const context = await openContext({ data, env: { ADKEEP_TOKEN: TOKEN } });
  const metrics = createMetrics();
  const http = createHttp(context.settings, metrics);
  const headers = { authorization: `Bearer ${TOKEN}` };
  await addApi(http, { ...context, log: createLog('bench', 'error'), metrics, wake() {} }, routes);
  for (const round of [1, 2]) {
    const date = formatDay(lastDay + round);
    const reports = unitIds.map((unit_id) => ({ date, unit_id, cost: 50 }));
    const pauses = unitIds.map((unit_id) => ({ time: `${date}T12:00:00Z`, unit_id, target: 'unit', action: 'pause' }));
    const requests: [string, string, object[]?][] = [
      ['GET', 'calls'],
      ['GET', `scores/${unitIds[0]}`],
      ['GET', 'alerts'],
      ['GET', 'status'],
      ['POST', 'actions', pauses.slice(0, 1)],
      ['POST', 'actions', pauses.slice(1, 101)],
      ['POST', 'reports', reports.slice(0, 1)],
      ['POST', 'reports', reports.slice(1)],
      ['POST', `days/${date}/close`],
    ];
    for (const [method, path, payload] of requests) {
      const send = () => http.inject({ method: method as 'GET', url: `/v1/${path}`, headers, payload });
      // The first read after a close scores the new day.
      if (method === 'GET') await send();
      const [start, cpuAtStart] = [performance.now(), process.cpuUsage()];
      const { statusCode, body } = await send();
      if (statusCode !== 200) throw new Error(`${path}: ${body}`);
      const { user, system } = process.cpuUsage(cpuAtStart);
      const [wall, cpu] = [performance.now() - start, (user + system) / 1000].map(Math.round);
      if (round === 2) console.log(`${wall} ms\t${cpu} ms of CPU\t${method} /v1/${path} ${payload?.length ?? ''}`);
    }
  }
  await http.close();
  await context.store.close();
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
  const others = ['calls', 'backtest', 'intents', `what-if ${unitIds[0]} cpc=-10%`, 'coupons preview', 'models'];
  for (const line of [...others, 'status', 'holds', 'imports', 'audit', 'backup backup.zip']) time(line);
  await timeRequests(join(folder, '.adkeep'), unitIds, parseDay(last_day));
  time('erase a1 --yes');
  if (!kept) rmSync(folder, { recursive: true });
}
