import { pino } from 'pino';
import { afterEach, expect, test, vi } from 'vitest';
import { trimBuffer } from '../../../lib/auction/logs/buffer-store.ts';
import { appendAuctionLogs } from '../../../lib/auction/logs/store.ts';
import { checkGuardrail, finalizeTests, reportRollout, setShare } from '../../../lib/auction/rollout/jobs.ts';
import { renderRollout, renderTests } from '../../../lib/auction/rollout/render.ts';
import { AUCTION, auctionState } from '../../../lib/auction/training/store.ts';
import { loadPromotions, saveModel, setChampion } from '../../../lib/registry/store.ts';
import { temporaryContext } from '../../support/context.ts';

const context = temporaryContext();
const at = (hours) => new Date(Date.UTC(2026, 2, 2) + hours * 3_600_000).toISOString();
const setClock = (hours) => vi.setSystemTime(at(hours));
const guard = () => checkGuardrail({ ...context, log: pino({ level: 'silent' }) });
afterEach(() => vi.useRealTimers());

async function crown(id) {
  await saveModel(context.store, { id, ...AUCTION, gate: { protects: ['rpm', 'gpm'] } }, {});
  const promotions = await loadPromotions(context.store, AUCTION);
  await setChampion(context.store, AUCTION, promotions, { model: id, pinned: false, by: 'gate' });
}

/** Logs `count` auctions in each arm. Every other one brings a click and a sale, and GSP's are worth 1. */
function serve(hours, test, model, { cpc = 1, gmv = 1, count = 1000, market = () => null } = {}) {
  const logs = [model, null].flatMap((id) =>
    Array.from({ length: count }, (_, index) => {
      const clicked = index % 2 === 0;
      const money = id ? { cpc, gmv: clicked ? gmv : 0 } : { cpc: 1, gmv: Number(clicked) };
      return {
        id: `${hours}-${test}-${id}-${index}`,
        time: at(hours),
        slots: 1,
        market: market(id, index),
        candidates: [{ unit_id: 'a', bid: 3, pctr: 0.5 }],
        shown: [{ unit_id: 'a', slot: 1, clicked, converted: clicked, ...money }],
        served: { mechanism: 'gsp', model: id, test },
      };
    }),
  );
  return appendAuctionLogs(context.store, logs);
}

test("release 0.1.0's rollout goes on, and its test is kept", async () => {
  await crown('m1');
  await auctionState('rollout').put(context.store, {
    share: 0.2,
    guardrail: 0.1,
    since: at(0),
    until: null,
    pulled_back: false,
  });
  await serve(1, null, 'm0', { cpc: 2 });
  setClock(2);
  expect(await reportRollout(context)).toMatchObject({
    share: 0.2,
    guardrail: 0.1,
    tests: [
      { mechanism: 'm1', split: 'request', since: at(2), until: null },
      { mechanism: null, since: at(0), until: at(2), experiment: { ratios: { rpm: { value: 2 } } } },
    ],
  });
});

test('successive champions are not pooled, and a result outlasts its logs', async () => {
  await crown('m1');
  setClock(0);
  await setShare(context, { share: 0.5 });
  await serve(1, 1, 'm1', { cpc: 2 });
  await crown('m2');
  setClock(2);
  await reportRollout(context);
  await serve(3, 2, 'm2', { cpc: 3 });
  setClock(4);
  await finalizeTests(context);
  await trimBuffer(context.store, 2000);
  const report = await reportRollout(context);
  expect(report.tests.map(({ mechanism, experiment }) => [mechanism, experiment.ratios.rpm.value])).toEqual([
    ['m2', 3],
    ['m1', 2],
  ]);
  expect(renderRollout(report)).toContain('only a check');
  expect(renderTests(report.tests)).toMatch(/m1 .* 2026-03-02 02:00 .* a check only/);
});

test('a split by budget leaves out the time in which bidders settle, and a fall in sales ends it', async () => {
  await crown('m1');
  setClock(0);
  await setShare(context, { share: 0.5, split: 'budget' });
  await serve(1, 1, 'm1', { cpc: 3 });
  await serve(1, null, 'm1');
  setClock(2);
  await guard();
  expect((await reportRollout(context)).tests).toMatchObject([
    { until: null, measures_rollout: false, experiment: { auctions: { gsp: 1000 } } },
  ]);
  await serve(49, 1, 'm1', { cpc: 2, gmv: 0.5 });
  setClock(50);
  await guard();
  expect(await reportRollout(context)).toMatchObject({
    share: 0,
    reason: expect.stringContaining('Sales'),
    tests: [{ share: 0.5, pulled_back: true, measures_rollout: true, experiment: { ratios: { rpm: { value: 2 } } } }],
  });
});

test('a run of bad champions is pulled back though each is tested too briefly', async () => {
  const shares = [];
  for (let test = 1; test <= 3; test++) {
    await crown(`m${test}`);
    setClock(test);
    await setShare(context, test === 1 ? { share: 0.5 } : {});
    await serve(test, test, `m${test}`, { cpc: 0.1, count: 58 });
    await guard();
    shares.push((await reportRollout(context)).share);
  }
  expect([shares[0], shares.at(-1)]).toEqual([0.5, 0]);
});

test('a split by market compares each market with its own week before', async () => {
  await crown('m1');
  const market = (model, index) => `${model} ${(index >> 1) % 5}`;
  await serve(-5, null, 'm1', { cpc: 2, count: 5000, market });
  setClock(0);
  await setShare(context, { share: 0.5, split: 'market', settle_hours: 0 });
  await serve(1, 1, 'm1', { cpc: 2, market });
  setClock(2);
  const { markets, ratios } = (await reportRollout(context)).experiment;
  expect(markets).toEqual({ learned: 5, gsp: 5 });
  expect(ratios.rpm.value).toBeCloseTo(1, 0.5);
});
