/**
 * From posting a pause to its alert arriving at a webhook, through a real `adkeep serve`: at rest, from many
 * senders at once, while it scores a backlog of days, and while it retrains.
 * There is no peer: the figure stands beside its limit of a second.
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
import { formatDay } from '../lib/base/day.ts';
import { packageFile } from '../lib/base/package.ts';
import { Marketplace } from '../lib/simulator/marketplace.ts';
import type { Alert } from '../schemas/alert.ts';
import { type Benchmark, compare, median, type Row, seconds } from './harness.ts';

const ADVERTISERS = 1000;
const BACKLOG_DAYS = 10;
const MOST_PAUSES = 30;
const SENDERS = 16;

function rowsOf(phase: string, times: number[]): Row[] {
  if (times.length === 0) throw new Error(`No pause was timed ${phase}`);
  const row = (figure: string, ours: number, goal: number | null): Row[] =>
    compare(
      { name: `Action to webhook, ${phase} (${figure} of ${times.length})`, unit: 'ms', better: 'lower', goal },
      { ours: 1000 * ours, 'the limit': 1000 },
    );
  return [...row('median', median(times), null), ...row('slowest', Math.max(...times), 1)];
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
  const [lastDay, today] = [formatDay(market.day - 1), formatDay(market.day)];
  const candidates = backlog.filter(({ date }) => date === lastDay).map(({ unit_id }) => unit_id);

  const arrivals = new EventEmitter().setMaxListeners(0);
  const receiver = createServer(async (request, response) => {
    const { data } = (await json(request)) as { data: Alert };
    if (data.as_of === today) arrivals.emit(data.unit_id as string);
    response.end();
  });
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  const ADKEEP_WEBHOOK_URL = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`;
  const env = { ADKEEP_TOKEN: 'bench-token', ADKEEP_WEBHOOK_SECRET: 'bench-secret', ADKEEP_WEBHOOK_URL };
  const server = spawn(process.execPath, [...command, 'serve', '--port', '0', '--json'], { env });
  try {
    const logged = new Set<string>();
    createInterface(server.stderr).on('line', (line) => {
      const { msg, day } = JSON.parse(line);
      logged.add(msg).add(`${msg} ${day}`);
    });
    const { url } = JSON.parse((await once(createInterface(server.stdout), 'line'))[0]);
    async function call(path: string, body?: object): Promise<{ items: Alert[] }> {
      const [method, headers] = [body ? 'POST' : 'GET', { authorization: `Bearer ${env.ADKEEP_TOKEN}` }];
      const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
      if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
      return response.json();
    }

    /** A unit that is in an episode already raises nothing, and gives no time. */
    async function timePause(unit_id: string): Promise<number[]> {
      const arrived = seconds(() => once(arrivals, unit_id));
      await call('/v1/actions', [{ time: `${today}T09:00:00Z`, unit_id, target: 'unit', action: 'pause' }]);
      await Promise.race([arrived, sleep(1000)]);
      return (await call(`/v1/alerts?unit_id=${unit_id}`)).items[0]?.as_of === today ? [await arrived] : [];
    }
    async function timePauses(isOver: () => boolean, senders = 1): Promise<number[]> {
      const times: number[] = [];
      while (!isOver() && times.length < MOST_PAUSES && candidates.length > 0) {
        times.push(...(await Promise.all(candidates.splice(0, senders).map(timePause))).flat());
      }
      return times;
    }
    async function until(line: string): Promise<void> {
      while (!logged.has(line)) await sleep(20);
    }

    await until('day scored');
    const atRest = await timePauses(() => false);
    const together = await timePauses(() => false, SENDERS);
    await call('/v1/reports', backlog);
    await call(`/v1/days/${lastDay}/close`, {});
    const scoring = await timePauses(() => logged.has(`day scored ${lastDay}`));
    await until(`day scored ${lastDay}`);
    // The job that retrains looks for work every two seconds.
    await sleep(2500);
    const training = await timePauses(() => logged.has('trained'));
    return [
      ...rowsOf('at rest', atRest),
      ...rowsOf(`${SENDERS} at once`, together),
      ...rowsOf('while scoring', scoring),
      ...rowsOf('while training', training),
    ];
  } finally {
    server.kill();
    await once(server, 'close');
    receiver.close();
  }
};

export default benchmark;
