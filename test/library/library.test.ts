import { execFileSync } from 'node:child_process';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { beforeAll, expect, test } from 'vitest';
import { auctioneer, scorer, UserError } from '../../lib/library/index.ts';
import { RELEASES, unpack } from '../fixtures/unpack.ts';
import { commandLine } from '../support/adkeep.ts';

const { folder, held } = unpack(RELEASES[RELEASES.length - 1]);
const inFolder = (name: string) => join(folder, name);
const adkeep = commandLine(inFolder('store'), { ADKEEP_TIME_ZONE: 'America/Chicago' });
const node = (...args: string[]) => execFileSync(process.execPath, args, { encoding: 'utf8' });

let [model, mechanism] = [];
beforeAll(async () => {
  model = await adkeep.json('models', 'export');
  mechanism = await adkeep.json('models', 'export', held.auctions[0].model);
});

test('plain records score as they do in the store: restated, split, repeated, and with an outage', async () => {
  await adkeep.json('simulate', folder, '--advertisers', '15', '--days', '30', '--start', '2026-01-01', '--seed', '7');
  for (const name of ['reports.csv', 'actions.csv']) {
    const lines = readFileSync(inFolder(name), 'utf8').split('\n');
    writeFileSync(inFolder(name), lines.filter((line) => !line.startsWith('2026-01-24')).join('\n'));
    appendFileSync(inFolder(name), lines.slice(-40).join('\n'));
  }
  await adkeep.json('import', inFolder('reports.csv'), inFolder('actions.csv'), '--source', 'shop');
  const [reports, actions] = ['reports.csv', 'actions.csv'].map((name) =>
    parse(readFileSync(inFolder(name)), { columns: true }).map((record) => ({ ...record, source: 'shop' })),
  );
  const score = (asOf?: string) => scorer(model)({ reports, actions, asOf, timeZone: 'America/Chicago' });

  for (const asOf of [undefined, '2026-01-20']) {
    const stored = await adkeep.json('score', ...(asOf ? ['--as-of', asOf] : []));
    expect(score(asOf).length).toBeGreaterThan(30);
    expect(stored.filter(({ source }) => source === 'shop')).toMatchObject(score(asOf));
  }
  expect(() => score('2026-01-24')).toThrow('close no day "2026-01-24"');
});

test('an exported mechanism gives the results of `auction run`', async () => {
  const requests = readFileSync(inFolder('requests.jsonl'), 'utf8').split('\n');
  const winnersOf = ({ winners }) => winners.map(({ unit_id, cpc }) => [unit_id, cpc.toPrecision(3)]);
  const results = requests.map((line) => auctioneer(mechanism)(JSON.parse(line)));
  const byCommand = await adkeep.json('auction', 'run', inFolder('requests.jsonl'));
  expect(results[0]).toMatchObject({ mechanism: 'learned', model: held.auctions[0].model });
  expect(results.map(winnersOf)).toEqual(byCommand.map(winnersOf));
});

test('an exported tuned GSP runs with its reserves', () => {
  const model = { format: 2, formula: { squash: 1 }, reserve: { price: 0.8, score: 0.1 } };
  const candidates = [
    { unit_id: 'pays the reserve score', bid: 3, pctr: 0.1 },
    { unit_id: 'bids below the reserve price', bid: 0.7, pctr: 0.9 },
  ];
  expect(auctioneer({ id: 'tuned', task: 'auction', model })({ id: 'r', slots: 2, candidates })).toMatchObject({
    mechanism: 'gsp',
    model: 'tuned',
    winners: [{ unit_id: 'pays the reserve score', cpc: 1 }],
  });
});

test('bad records, the wrong kind of model and a newer one are refused in words', () => {
  const newer = (exported) => ({ ...exported, model: { ...exported.model, format: 99 } });
  expect(() => scorer(model)({ reports: [{ date: '2026-02-31', unit_id: 'u', cost: 1 }] })).toThrow(
    'reports[0]: date: "2026-02-31" is not a date',
  );
  expect(() => auctioneer()({ id: 'r', slots: 1, candidates: [{ unit_id: 'u', bid: 1 }] })).toThrow('pctr is missing');
  expect(() => auctioneer({ lambdas: [1, 2] })).toThrow('three as lambdas');
  expect(() => scorer(mechanism)).toThrow(UserError);
  expect(() => scorer(model)({ reports: [], as_of: '2026-01-20' })).toThrow('as_of');
  expect(() => auctioneer({ squash: 1, lambdas: [1, 0, 0] })).toThrow('one number as squash, or three');
  for (const slip of [null, 'mechanism.json']) expect(() => auctioneer(slip)).toThrow(UserError);
  for (const slip of [[], { reports: [], asOf: new Date() }]) expect(() => scorer(model)(slip)).toThrow(UserError);
  expect(() => scorer(newer(model))).toThrow('A newer adkeep wrote this model');
  expect(() => auctioneer(newer(mechanism))).toThrow('A newer adkeep wrote this mechanism');
});

test('the example runs', () => {
  writeFileSync(inFolder('model.json'), JSON.stringify(model));
  // Second price: 3 × 0.125 ÷ 0.25.
  expect(node('--import', 'tsx', 'examples/library.ts', inFolder('model.json'))).toMatch(
    /^fading 0\.\d+ .*\nsteady 0\.\d+ .*\nsteady wins, and pays 1\.5 a click\n$/,
  );
});

test('importing it loads neither the store, Kafka nor a web server', () => {
  const loaded = (name: string) =>
    node('--eval', `import('${name}').then(() => console.log(Object.keys(require.cache).join()))`);
  const heavy = /node_modules\/(chdb|@clickhouse|kafkajs|bullmq|fastify|piscina)\//;
  expect(loaded('adkeep')).not.toMatch(heavy);
  expect(loaded('piscina')).toMatch(heavy);
});
