import { pino } from 'pino';
import { expect, test, vi } from 'vitest';
import { auctionImportKinds } from '../../../lib/auction/jobs.ts';
import { findMatureSpan, readLogs, trimBuffer } from '../../../lib/auction/logs/buffer-store.ts';
import { readIntents } from '../../../lib/auction/logs/intent-store.ts';
import { parseLogs } from '../../../lib/auction/logs/parse.ts';
import { appendAuctionLogs, countAuctions, createStoreSink, storeFeedback } from '../../../lib/auction/logs/store.ts';
import { startAuctioneer } from '../../../lib/auction/serving/jobs.ts';
import { createKafkaSink } from '../../../lib/auction/serving/kafka-sink.ts';
import { AUCTION, pruneMechanisms } from '../../../lib/auction/training/store.ts';
import { mean } from '../../../lib/base/numbers.ts';
import { ingestFile } from '../../../lib/ingest/imports/staging-jobs.ts';
import { createMetrics } from '../../../lib/platform/process/metrics.ts';
import { listCards, setChampion } from '../../../lib/registry/store.ts';
import { auctionRequestSchema } from '../../../schemas/generated.ts';
import { temporaryContext } from '../../support/context.ts';

const context = temporaryContext();
const NOON = Date.parse('2026-03-02T12:00:00Z');
const candidates = [
  { unit_id: 'a', bid: 2.0000001, pctr: 0.1, pcvr: 0, budget_left: null },
  { unit_id: 'b', bid: 1, pctr: 0.1, reserve: 0 },
];
const log = (id: string, minutes = 0, outcome = {}) => ({
  id,
  time: new Date(NOON + 60_000 * minutes).toISOString(),
  slots: 1,
  user: { age: 30, city: 'Köln' },
  candidates,
  shown: [{ unit_id: 'a', slot: 1, cpc: 1, ...outcome }],
});

const importLogs = (logs) =>
  ingestFile(context, { kind: 'auctions', path: 'logs.jsonl', batches: [logs] }, auctionImportKinds);

async function readBuffer(matureBefore = NOON, maxAds = 1e6) {
  const span = await findMatureSpan(context.store, matureBefore, 1000);
  const logs = await readLogs(context.store, matureBefore, span, maxAds);
  const intents = await readIntents(context.store, span, 9);
  return parseLogs({ logs, intents, timeZone: 'UTC' });
}

test('the newest logs stay complete when most of the older ones keep only their shown ads', async () => {
  await importLogs(Array.from({ length: 100 }, (_, minute) => log(`r${minute}`, minute - 100)));
  const [span, newest] = await Promise.all([100, 10].map((limit) => findMatureSpan(context.store, NOON, limit)));
  const bytes = await readLogs(context.store, NOON, span, 20, newest);
  const logs = parseLogs({ logs: bytes, intents: new Uint8Array(), timeZone: 'UTC' });
  expect(logs.slice(-10).filter(({ partial }) => partial)).toEqual([]);
  expect(logs.filter(({ partial }) => partial).length).toBeGreaterThan(70);
});

test('feedback joins its auction whether it comes first, late or twice', async () => {
  const [click, sale] = [{ clicked: true }, { converted: true, gmv: 59 }].map((what) => ({
    auction_id: 'r',
    unit_id: 'a',
    ...what,
  }));
  expect(await storeFeedback(context.store, [click, click])).toEqual({ stored: 1, duplicate: 1 });
  expect(await importLogs([log('r'), log('r'), log('s')])).toMatchObject({ stored: 2, duplicate: 1 });
  expect(await storeFeedback(context.store, [sale, click])).toEqual({ stored: 1, duplicate: 1 });
  expect(await storeFeedback(context.store, [sale])).toEqual({ stored: 0, duplicate: 1 });
  expect(await importLogs([log('r')])).toMatchObject({ stored: 0, duplicate: 1 });
  expect(await readBuffer()).toMatchObject([
    { ...log('r'), shown: [{ clicked: true, carted: false, converted: true, gmv: 59 }] },
    { ...log('s'), shown: [{ clicked: false, gmv: 0 }] },
  ]);
});

test("every field of a request comes back from the store, so the table and the request's schema agree", async () => {
  const ad = { unit_id: 'a', advertiser_id: 'acme', category: 'toys', bid: 1.23456789, pctr: 0.1, pcvr: 0.2 };
  const request = {
    id: 'full',
    slots: 1,
    slot_weights: [0.9],
    reserve: 0.12345678,
    user: { age: 30 },
    candidates: [{ ...ad, pacr: 0.3, item_price: 4, budget_left: 5, reserve: 0.2000001, bid_strategy: 'budget' }],
    max_per_advertiser: 1,
    arm: 'control',
    market: 'north',
  };
  const listFields = ({ fields }) => fields.map(({ name }) => name).sort();
  const candidateSchema = auctionRequestSchema.fields.find(({ name }) => name === 'candidates').type.items;
  expect(Object.keys(request).sort()).toEqual(listFields(auctionRequestSchema));
  expect(Object.keys(request.candidates[0]).sort()).toEqual(listFields(candidateSchema));
  await importLogs([{ ...log('full'), ...request }]);
  expect(await readBuffer()).toMatchObject([request]);
});

test('an auction is "no click" only once its window has passed, unless its log says so', async () => {
  await importLogs([log('old', -1), log('waiting', 1), log('told', 2, { clicked: false })]);
  expect((await readBuffer()).map(({ id }) => id)).toEqual(['old', 'told']);
});

test('a retried live auction counts once, and an id reused by another system counts each time', async () => {
  const served = { mechanism: 'gsp' };
  await importLogs([{ ...log('live', -2), served }, { ...log('live', -1), served }, log('r1', -4), log('r1', -3)]);
  expect((await readBuffer()).map(({ id }) => id)).toEqual(['r1', 'r1', 'live']);
  expect(await countAuctions(context.store)).toEqual({ rows: 3 });
});

test('the buffer keeps the newest logs, and past its budget of ads some keep only the shown ones', async () => {
  await appendAuctionLogs(
    context.store,
    Array.from({ length: 300 }, (_, at) => log(`r${at}`, -at)),
  );
  await trimBuffer(context.store, 200);
  const logs = await readBuffer(NOON, 100);
  expect([logs.length, logs[0].id]).toEqual([200, 'r199']);
  expect(mean(logs.map(({ partial }) => Number(partial)))).toBeCloseTo(0.75, 1);
  expect(logs.every(({ partial, candidates }) => candidates.length === (partial ? 1 : 2))).toBe(true);
});

test('old mechanisms are pruned, but not the champion', async () => {
  const ids = Array.from({ length: 25 }, (_, at) => `m${at + 10}`);
  const rows = ids.map((id, at) => ({ id, time: log('', at).time, card: JSON.stringify({ id, ...AUCTION }) }));
  await context.store.insert('models', [...rows, { id: 'churn', time: log('', -1).time, card: '{"id": "churn"}' }]);
  await setChampion(context.store, AUCTION, [], { model: 'm11', pinned: true, by: 'pin' });
  await pruneMechanisms(context.store);
  expect((await listCards(context.store)).map(({ id }) => id).reverse()).toEqual(['churn', 'm11', ...ids.slice(5)]);
});

test('a log gets the intents that it was served with, or the last from before its day', async () => {
  const days = ['2026-02-28', '2026-03-01', '2026-03-02'];
  const scorings = days.map((as_of) => ({ as_of, source: 'default', level: 'unit', task: 'churn', model: 'm' }));
  await context.store.insert('scored_days', scorings);
  await context.store.insert(
    'scores',
    scorings.map((scoring, roi) => ({ ...scoring, unit_id: 'a', intent: { roi } })),
  );
  await importLogs([log('imported', -1), { ...log('live'), served: { mechanism: 'gsp', intent_as_of: days[0] } }]);
  expect((await readBuffer()).map(({ intents }) => intents?.get('a'))).toEqual([{ roi: 1 }, { roi: 0 }]);
});

test('with the store down, auctions run on GSP and their logs wait', async () => {
  const down = () => Promise.reject(new Error('down'));
  const service = { ...context, store: { query: down }, log: pino({ level: 'silent' }), metrics: createMetrics() };
  const send = vi.fn().mockImplementationOnce(down);
  const auctioneer = startAuctioneer(service, createKafkaSink(send));
  expect(auctioneer.run(log('r'))).toMatchObject({ mechanism: 'gsp', winners: [{ unit_id: 'a', cpc: 1 }] });
  await vi.waitFor(() => expect(send).toHaveBeenCalledOnce(), 60_000);
  await auctioneer.stop();
  expect(send.mock.calls.at(-1)[0]).toMatchObject([{ id: 'r', served: { mechanism: 'gsp' } }]);
  expect(send.mock.calls.length).toBeGreaterThan(1);
});

test('imported logs are never trimmed, and by default nothing is', async () => {
  await importLogs([log('old', -9), log('older', -10)]);
  await appendAuctionLogs(context.store, [log('live', -2), log('newer', -1)]);
  await trimBuffer(context.store, 1);
  expect((await readBuffer()).map(({ id }) => id)).toEqual(['older', 'old', 'newer']);
  expect(context.settings.auctionBuffer).toBeUndefined();
});

test.each([undefined, { mechanism: 'gsp' }])(
  'feedback joins only its own day of an id that recurs, if served is %j',
  async (served) => {
    const day = 24 * 60;
    await appendAuctionLogs(
      context.store,
      [-3, -2, -1].map((days) => ({ ...log('r', days * day), served })),
    );
    const about = (minutes, outcome) => ({ auction_id: 'r', unit_id: 'a', time: log('', minutes).time, ...outcome });
    await storeFeedback(context.store, [about(-3 * day + 5, { clicked: true }), about(-2 * day - 60, { gmv: 7 })]);
    const untimed = { auction_id: 'r', unit_id: 'a', clicked: true };
    expect(await storeFeedback(context.store, [untimed])).toEqual({ stored: 1, duplicate: 0 });
    const expected = [
      { clicked: true, gmv: 7 },
      { clicked: false, gmv: 0 },
      { clicked: true, gmv: 0 },
    ];
    expect((await readBuffer()).map(({ shown }) => shown[0])).toMatchObject(expected);
    expect(
      await context.store.query(
        'SELECT shown[1].clicked AS clicked, shown[1].gmv AS gmv FROM auction_outcomes ORDER BY time',
      ),
    ).toEqual(expected);
    expect(await countAuctions(context.store)).toEqual({ rows: 3 });
  },
);

test('a live auction keeps the intents that it read when their day is scored again, and later ones get the new', async () => {
  const service = { ...context, log: pino({ level: 'silent' }), metrics: createMetrics() };
  const auctioneer = startAuctioneer(service, await createStoreSink(context.store));
  const serve = (id) => auctioneer.run({ id, slots: 1, candidates });
  serve('first');
  for (const run of [1, 2]) {
    const scoring = { as_of: '2026-03-01', source: 'default', level: 'unit', task: 'churn', model: 'm', run };
    await context.store.insert('scores', [{ ...scoring, unit_id: 'a', intent: { roi: run } }]);
    await context.store.insert('scored_days', [scoring]);
    const readsNewIntents = async () => {
      serve(`run ${run} at ${Date.now()}`);
      expect((await readBuffer(Date.now())).at(-1)?.intents?.get('a')).toEqual({ roi: run });
      expect(
        await context.store.query('SELECT DISTINCT intent_snapshot FROM auctions WHERE notEmpty(intent_snapshot)'),
      ).toHaveLength(run);
    };
    await vi.waitFor(readsNewIntents, { timeout: 60_000, interval: 300 });
  }
  await auctioneer.stop();
  const afterSnapshot = (await readBuffer(Date.now())).map(({ intents }) => intents?.get('a').roi);
  expect(afterSnapshot.slice(afterSnapshot.indexOf(1)).join('')).toMatch(/^1+2+$/);
});
