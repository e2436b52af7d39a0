import { pino } from 'pino';
import { expect, test, vi } from 'vitest';
import { storeFeedback } from '../../lib/auction/logs/jobs.ts';
import { readIntents, readLogs, ripeSpan, trimBuffer } from '../../lib/auction/logs/replay-buffer-store.ts';
import { countAuctions } from '../../lib/auction/logs/store.ts';
import { breaksGuardrail, experimentOf } from '../../lib/auction/rollout/experiment.ts';
import { startAuctioneer } from '../../lib/auction/serving/jobs.ts';
import { eachMetric } from '../../lib/auction/training/settings.ts';
import { pruneMechanisms } from '../../lib/auction/training/store.ts';
import { unpackLogs } from '../../lib/auction/training/tasks.ts';
import { mean } from '../../lib/base/numbers.ts';
import { seeded } from '../../lib/base/random.ts';
import { ingestFile } from '../../lib/ingest/jobs.ts';
import { createMetrics } from '../../lib/platform/process/metrics.ts';
import { AUCTION, changeChampion, modelCards } from '../../lib/registry/store.ts';
import { temporaryPorts } from '../support/context.ts';

const ports = temporaryPorts();
const NOON = Date.parse('2026-03-02T12:00:00Z');
const candidates = [
  { unit_id: 'a', bid: 2.0000001, pctr: 0.1, pcvr: 0, budget_left: null },
  { unit_id: 'b', bid: 1, pctr: 0.1 },
];
const log = (id: string, minutes = 0, outcome = {}) => ({
  id,
  time: new Date(NOON + 60_000 * minutes).toISOString(),
  slots: 1,
  user: { age: 30, city: 'Köln' },
  candidates,
  shown: [{ unit_id: 'a', slot: 1, cpc: 1, ...outcome }],
});

const importLogs = (logs) => ingestFile(ports, { kind: 'auctions', path: 'logs.jsonl', batches: [logs] });

async function buffered(ripeBy = NOON, mostAds = 1e6) {
  const span = await ripeSpan(ports.store, ripeBy, 1000);
  const [logs, intents] = [await readLogs(ports.store, ripeBy, span, mostAds), await readIntents(ports.store, span, 9)];
  return unpackLogs({ logs, intents, timeZone: 'UTC' });
}

test('feedback joins its auction whether it comes first, late or twice', async () => {
  const [click, sale] = [{ clicked: true }, { converted: true, gmv: 59 }].map((what) => ({
    auction_id: 'r',
    unit_id: 'a',
    ...what,
  }));
  expect(await storeFeedback(ports, [click, click])).toEqual({ stored: 1, duplicate: 1 });
  expect(await importLogs([log('r'), log('r'), log('s')])).toMatchObject({ stored: 2, duplicate: 1 });
  expect(await storeFeedback(ports, [sale, click])).toEqual({ stored: 1, duplicate: 1 });
  expect(await storeFeedback(ports, [sale])).toEqual({ stored: 0, duplicate: 1 });
  expect(await importLogs([log('r')])).toMatchObject({ stored: 0, duplicate: 1 });
  expect(await buffered()).toMatchObject([
    { ...log('r'), shown: [{ clicked: true, carted: false, converted: true, gmv: 59 }] },
    { ...log('s'), shown: [{ clicked: false, gmv: 0 }] },
  ]);
});

test('an auction is "no click" only once its window has passed, unless its log says so', async () => {
  await importLogs([log('old', -1), log('waiting', 1), log('told', 2, { clicked: false })]);
  expect((await buffered()).map(({ id }) => id)).toEqual(['old', 'told']);
});

test('a retried live auction counts once, and an id reused by another system counts each time', async () => {
  const served = { mechanism: 'gsp' };
  await importLogs([{ ...log('live', -2), served }, { ...log('live', -1), served }, log('r1', -4), log('r1', -3)]);
  expect((await buffered()).map(({ id }) => id)).toEqual(['r1', 'r1', 'live']);
  expect(await countAuctions(ports.store)).toEqual({ rows: 3 });
});

test('the buffer keeps the newest logs, and past its budget of ads some keep only the shown ones', async () => {
  await importLogs(Array.from({ length: 300 }, (_, at) => log(`r${at}`, -at)));
  await trimBuffer(ports.store, 200);
  const logs = await buffered(NOON, 100);
  expect([logs.length, logs[0].id]).toEqual([200, 'r199']);
  expect(mean(logs.map(({ partial }) => Number(partial)))).toBeCloseTo(0.75, 1);
  expect(logs.every(({ partial, candidates }) => candidates.length === (partial ? 1 : 2))).toBe(true);
});

test('old mechanisms are pruned, but not the champion', async () => {
  const ids = Array.from({ length: 25 }, (_, at) => `m${at + 10}`);
  const rows = ids.map((id, at) => ({ id, time: log('', at).time, card: JSON.stringify({ id, ...AUCTION }) }));
  await ports.store.insert('models', [...rows, { id: 'churn', time: log('', -1).time, card: '{"id": "churn"}' }]);
  await changeChampion(ports.store, AUCTION, [], { model: 'm11', pinned: true, by: 'pin' });
  await pruneMechanisms(ports.store);
  expect((await modelCards(ports.store)).map(({ id }) => id).reverse()).toEqual(['churn', 'm11', ...ids.slice(5)]);
});

test('a log gets the intents that it was served with, or the last from before its day', async () => {
  const days = ['2026-02-28', '2026-03-01', '2026-03-02'];
  const scorings = days.map((as_of) => ({ as_of, source: 'default', level: 'unit', task: 'churn', model: 'm' }));
  await ports.store.insert('scored_days', scorings);
  await ports.store.insert(
    'scores',
    scorings.map((scoring, roi) => ({ ...scoring, unit_id: 'a', intent: { roi } })),
  );
  await importLogs([log('imported', -1), { ...log('live'), served: { mechanism: 'gsp', intent_as_of: days[0] } }]);
  expect((await buffered()).map(({ intents }) => intents?.get('a'))).toEqual([{ roi: 1 }, { roi: 0 }]);
});

test('with the store down, auctions run on GSP and their logs wait', async () => {
  const down = () => Promise.reject(new Error('down'));
  const service = { ...ports, store: { query: down }, log: pino({ level: 'silent' }), metrics: createMetrics() };
  const send = vi.fn().mockImplementationOnce(down);
  const auctioneer = startAuctioneer(service, { pack: (logs) => logs, send });
  expect(auctioneer.run(log('r'))).toMatchObject({ mechanism: 'gsp', winners: [{ unit_id: 'a', cpc: 1 }] });
  await vi.waitFor(() => expect(send).toHaveBeenCalledOnce(), 60_000);
  await auctioneer.stop();
  expect(send.mock.calls.at(-1)[0].flat()).toMatchObject([{ id: 'r', served: { mechanism: 'gsp' } }]);
  expect(send.mock.calls.length).toBeGreaterThan(1);
});

test('with no true difference, the A/B interval covers 1 in about 95% of runs and the guardrail holds', () => {
  const random = seeded(1);
  const arm = (mechanism: string, auctions: number) => {
    const revenues = Array.from({ length: auctions }, () => (random() < 0.1 ? 2 * random() : 0));
    const average = mean(revenues);
    const variance = mean(revenues.map((revenue) => (revenue - average) ** 2));
    return {
      mechanism,
      auctions,
      explored: 0,
      means: eachMetric(() => average),
      variances: eachMetric(() => variance),
    };
  };
  const runs = Array.from({ length: 400 }, () => experimentOf([arm('learned', 2000), arm('gsp', 4000)]));
  expect(mean(runs.map(({ ratios: { rpm } }) => Number(rpm.low < 1 && 1 < rpm.high)))).toBeCloseTo(0.95, 1);
  expect(runs.filter((run) => breaksGuardrail(run, 0.05))).toEqual([]);
});
