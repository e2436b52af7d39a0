import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import avro from 'avsc';
import { expect, test } from 'vitest';
import { seededRandom } from '../../lib/base/random.ts';
import { createBiasedMarket } from '../../lib/simulator/auctions/biased-market.ts';
import { simulateAuctionLogs } from '../../lib/simulator/auctions/market.ts';
import { auctionRequestSchema } from '../../schemas/generated.ts';
import { commandLine, temporaryFolder } from '../support/adkeep.ts';
import { eventually, startServer, TOKEN } from '../support/server.ts';

const adkeep = commandLine();
const market = createBiasedMarket(1, { candidates: 6 });

function fileOf(records: Iterable<unknown>): string {
  const path = join(temporaryFolder(), 'lines.jsonl');
  writeFileSync(path, [...records].map((record) => JSON.stringify(record)).join('\n'));
  return path;
}

const ad = { unit_id: 'a', bid: 1, pctr: 0.1 };
const request = (candidates: object[]) => ({ id: 'r', slots: 1, candidates });
const FAULTS = new Map([
  [request([{ ...ad, bid: -1 }]), 'candidates[0].bid: -1 is below 0'],
  [request([{ ...ad, bid: null }]), 'candidates[0].bid is missing'],
  [request([ad, { ...ad, unit_id: 'b', pcvr: 1.5 }]), 'candidates[1].pcvr: 1.5 is above 1'],
  [request([ad, ad]), 'candidates[1].unit_id: "a" is there twice'],
  [request(Array(10_001).fill(ad)), 'candidates: 10001 items are more than the limit of 10000'],
]);

test('`auction run` answers every line, by GSP while nothing is learned, and names the field of a bad one', async () => {
  const { stdout, stderr, status } = await adkeep.run(
    'auction',
    'run',
    fileOf([request([ad]), request([]), ...FAULTS.keys()]),
  );
  const [one, none, ...refused] = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(one).toEqual({ id: 'r', mechanism: 'gsp', winners: [{ unit_id: 'a', slot: 1, score: 0.1, cpc: 0.01 }] });
  expect(none.winners).toEqual([]);
  expect(refused.map(({ error }) => error)).toEqual([...FAULTS.values()]);
  expect([status, stderr]).toEqual([1, expect.stringContaining('line 3: candidates[0].bid')]);
});

test('`auction train` says what is wrong with its weights, or lacking in its logs', async () => {
  expect(await adkeep.run('auction', 'train', '--weights', 'gmv=1')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('"gmv" is not one of'),
  });
  const { status, stderr } = await adkeep.run('auction', 'train');
  expect([status, stderr]).toEqual([1, expect.stringContaining('Too few auction logs')]);
});

test('a mechanism is learned, runs in shadow, gets a share, is pulled back, and is retrained', async () => {
  await adkeep.json('import', fileOf(simulateAuctionLogs(market, 5000)));
  const { id, state } = await adkeep.json(
    'auction',
    'train',
    '--weights',
    'rpm=1,ctr=1',
    '--tolerance',
    '1',
    '--steps',
    '125',
  );
  expect(state).toBe('champion');
  const random = seededRandom(1);
  const requests = Array.from({ length: 300 }, (_, at) => market.request(`live-${at}`, random));
  const byFile = await adkeep.json('auction', 'run', fileOf(requests));

  const settings = { ADKEEP_AUCTION_EXPLORATION: '0.2', ADKEEP_AUCTION_RETRAIN_MINUTES: '0.02' };
  const server = await startServer(adkeep.data, settings);
  for (const [body, message] of FAULTS) {
    expect(await server.call('POST', '/v1/auctions', body)).toEqual({
      status: 400,
      body: { code: 'invalid', message },
    });
  }
  const runAll = (some) => Promise.all(some.map((one) => server.post('/v1/auctions', one)));
  const mechanismsNow = async () => {
    const results = await runAll(requests.slice(0, 20).map((one) => ({ ...one, id: `probe-${random()}` })));
    return new Set(results.map(({ mechanism }) => mechanism));
  };
  expect(await mechanismsNow()).toEqual(new Set(['gsp']));

  await server.post('/v1/auction/share', { share: 0.5 });
  await eventually(async () => expect(await mechanismsNow()).toContain('learned'));
  const results = await runAll(requests);
  expect(await runAll(requests.slice(0, 20))).toEqual(results.slice(0, 20));
  async function postAvro(one) {
    const headers = { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/avro' };
    const body = avro.Type.forSchema(auctionRequestSchema).toBuffer(one);
    return (await fetch(`${server.url}/v1/auctions`, { method: 'POST', headers, body })).json();
  }
  expect(await Promise.all(requests.slice(0, 5).map(postAvro))).toEqual(results.slice(0, 5));
  expect(await postAvro(request([{ ...ad, bid: Number.NaN }]))).toEqual({
    code: 'invalid',
    message: 'candidates[0].bid: NaN is not a number',
  });
  const ours = results.filter(({ model }) => model === id);
  const explored = ours.filter((result) => JSON.stringify(result) !== JSON.stringify(byFile[results.indexOf(result)]));
  expect(ours.length / results.length).toBeCloseTo(0.5, 0.7);
  expect(explored.length / ours.length).toBeCloseTo(0.2, 0.7);

  // Users click only on what GSP shows.
  const clicks = results.flatMap(({ id, mechanism, winners }) =>
    mechanism === 'gsp' ? winners.map(({ unit_id }) => ({ auction_id: id, unit_id, clicked: true })) : [],
  );
  expect(await server.post('/v1/feedback', [...clicks, {}])).toMatchObject({ stored: clicks.length, rejected: 1 });
  await eventually(async () => expect(await server.get('/v1/auction')).toMatchObject({ share: 0, pulled_back: true }));
  expect(await server.all('/v1/alerts')).toMatchObject([
    { kind: 'drift', message: expect.stringContaining('guardrail') },
  ]);
  await eventually(async () => expect(await mechanismsNow()).toEqual(new Set(['gsp'])));

  await adkeep.json('import', fileOf(simulateAuctionLogs(market, 500, { seed: 2, start: Date.UTC(2026, 1) })));
  await eventually(async () => expect((await server.get('/v1/auction')).audit).toMatchObject({ monotonicity: 1 }));
  const models = await server.all('/v1/models');
  expect(models.map(({ task, logs, gate }) => [task, logs, gate.against])).toEqual([
    ['auction', 5500, id],
    ['auction', 5000, undefined],
  ]);
  expect((await server.stop()).logs).not.toContain('job failed');
});
