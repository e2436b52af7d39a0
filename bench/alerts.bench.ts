/**
 * Times a real `adkeep serve` from the pause of all an advertiser's units to the alert about that advertiser at a webhook:
 * at rest, with many senders at once, while it scores a backlog of days, and while it retrains. There is no peer, and the
 * goal is a second. ADKEEP_BENCH_ADVERTISERS sets another size.
 */
import { execFileSync, spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { sumBy } from 'es-toolkit';
import { groupBy } from '../lib/base/collections.ts';
import { formatDay } from '../lib/base/day.ts';
import { packageFile } from '../lib/base/package.ts';
import { Marketplace } from '../lib/simulator/advertisers/marketplace.ts';
import type { Alert } from '../schemas/alert.ts';
import { type Benchmark, compare, median, type Row, timeSeconds } from './harness.ts';

const ADVERTISERS = Number(process.env.ADKEEP_BENCH_ADVERTISERS ?? 1000);
const BACKLOG_DAYS = 10;
const MAX_PAUSES = 0.03 * ADVERTISERS;
const SENDERS = 16;

function buildRows(phase: string, times: number[]): Row[] {
  if (times.length === 0) throw new Error(`No pause was timed ${phase}`);
  const row = (statistic: string, ours: number): Row[] =>
    compare(
      {
        name: `Action to webhook, ${phase} (${statistic} of ${times.length})`,
        unit: 'ms',
        better: 'lower',
        goal: 1,
      },
      { ours: 1000 * ours, 'the goal': 1000 },
    );
  return [...row('median', median(times)), ...row('slowest', Math.max(...times))];
}

const benchmark: Benchmark = async (folder) => {
  const market = new Marketplace({ advertisers: ADVERTISERS });
  const command = [packageFile('dist/adkeep.js'), '--data', join(folder, 'store')];
  const files = Object.entries(market.run(45)).map(([kind, records]: [string, object[]]) => {
    writeFileSync(join(folder, `${kind}.jsonl`), records.map((record) => JSON.stringify(record)).join('\n'));
    return join(folder, `${kind}.jsonl`);
  });
  execFileSync(process.execPath, [...command, 'run', ...files], { env: {} });
  const backlog = market.run(BACKLOG_DAYS).reports;
  const lastDay = formatDay(market.day - 1);
  const today = formatDay(market.day);
  const running = groupBy(
    backlog.filter(({ date }) => date === lastDay),
    ({ advertiser_id }) => advertiser_id as string,
  );
  // Only a loss that matters to the market raises an alert, so the largest spenders go first.
  const spend = (id: string): number => sumBy(running.get(id) ?? [], ({ cost }) => cost);
  const candidates = [...running.keys()].sort((a, b) => spend(b) - spend(a));

  const arrivals = new EventEmitter().setMaxListeners(0);
  const receiver = createServer(async (request, response) => {
    const { data } = (await json(request)) as { data: Alert };
    if (data.level === 'advertiser' && data.as_of === today) arrivals.emit(data.advertiser_id as string);
    response.end();
  });
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  const ADKEEP_WEBHOOK_URL = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`;
  const env = {
    ADKEEP_TOKEN: 'only-for-this-benchmark',
    ADKEEP_WEBHOOK_SECRET: 'bench-secret',
    ADKEEP_ALERT_MAX_AGE_DAYS: '100000',
    ADKEEP_WEBHOOK_URL,
  };
  const server = spawn(process.execPath, [...command, 'serve', '--port', '0', '--json'], { env });
  try {
    const logged = new Set<string>();
    createInterface(server.stderr).on('line', (line) => {
      const { msg, day } = JSON.parse(line);
      logged.add(msg).add(`${msg} ${day}`);
    });
    const { url } = JSON.parse((await once(createInterface(server.stdout), 'line'))[0]);
    async function call(path: string, body?: object): Promise<{ items: Alert[] }> {
      const method = body ? 'POST' : 'GET';
      const headers = { authorization: `Bearer ${env.ADKEEP_TOKEN}` };
      const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
      if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
      return response.json();
    }

    /** Returns no time for an advertiser that is small or already in an episode, because its pause raises no alert. */
    async function timePause(id: string): Promise<number[]> {
      const arrived = timeSeconds(() => once(arrivals, id));
      const pause = { time: `${today}T09:00:00Z`, target: 'unit', action: 'pause' };
      await call(
        '/v1/actions',
        running.get(id)?.map(({ unit_id }) => ({ ...pause, unit_id })),
      );
      await Promise.race([arrived, sleep(1000)]);
      return (await call(`/v1/alerts?advertiser_id=${id}`)).items[0]?.as_of === today ? [await arrived] : [];
    }
    async function timePauses(isOver: () => boolean, senders = 1): Promise<number[]> {
      const times: number[] = [];
      while (!isOver() && times.length < MAX_PAUSES && candidates.length > 0) {
        times.push(...(await Promise.all(candidates.splice(0, senders).map(timePause))).flat());
      }
      return times;
    }
    async function waitForLog(line: string): Promise<void> {
      while (!logged.has(line)) await sleep(20);
    }

    await waitForLog('day scored');
    const atRest = await timePauses(() => false);
    const concurrent = await timePauses(() => false, SENDERS);
    await call('/v1/reports', backlog);
    await call(`/v1/days/${lastDay}/close`, {});
    const scoring = await timePauses(() => logged.has(`day scored ${lastDay}`));
    await waitForLog(`day scored ${lastDay}`);
    // The job that retrains looks for work every two seconds.
    await sleep(2500);
    const training = await timePauses(() => logged.has('trained'));
    return [
      ...buildRows('at rest', atRest),
      ...buildRows(`${SENDERS} at once`, concurrent),
      ...buildRows('while scoring', scoring),
      ...buildRows('while training', training),
    ];
  } finally {
    server.kill();
    await once(server, 'close');
    receiver.close();
  }
};

export default benchmark;
