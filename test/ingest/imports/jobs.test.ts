import { describe, expect, test } from 'vitest';
import { auctionImportKinds } from '../../../lib/auction/jobs.ts';
import { countAuctions } from '../../../lib/auction/logs/store.ts';
import { formatDay } from '../../../lib/base/day.ts';
import { listClosedRanges } from '../../../lib/ingest/days/store.ts';
import { importFiles } from '../../../lib/ingest/imports/jobs.ts';
import { undoImport } from '../../../lib/ingest/imports/publish-jobs.ts';
import { ingestImportKinds } from '../../../lib/ingest/jobs.ts';
import { loadStoreStatus } from '../../../lib/ingest/status/store.ts';
import { commandLine } from '../../support/adkeep.ts';
import { temporaryContext } from '../../support/context.ts';
import { save } from '../files/read.ts';

const context = temporaryContext({ keep: true });
const KINDS = [...ingestImportKinds, ...auctionImportKinds];
const GOOGLE = 'Day,Campaign,Cost,Impr.';
const META = 'Day,Campaign name,Amount spent (USD),Impressions';

function exported(header: string, campaigns: string[], [from, through]: number[], cost = 10) {
  const days = Array.from({ length: through - from + 1 }, (_, at) => `2026-03-${String(from + at).padStart(2, '0')}`);
  return save([header, ...days.flatMap((day) => campaigns.map((name) => `${day},${name},${cost},100`))].join('\n'));
}
const importOne = async (path: string, options = {}) => (await importFiles(context, [path], options, KINDS)).files[0];
const storedCost = async () => (await loadStoreStatus(context.store)).reports.cost;

describe('exports in one store', { timeout: 30_000 }, () => {
  test('of two platforms keep their equal names and their last days apart', async () => {
    await importFiles(context, [exported(GOOGLE, ['Brand', 'Shoes'], [1, 10]), exported(META, ['Brand'], [1, 5])]);
    expect(await storedCost()).toBe(250);
    const closed = (await listClosedRanges(context.store)).map(({ source, last }) => [source, formatDay(last)]);
    expect(closed).toEqual([
      ['google', '2026-03-10'],
      ['meta', '2026-03-05'],
    ]);
  });

  test('of the same account, a week later, continue its source', async () => {
    const file = await importOne(exported(GOOGLE, ['Brand', 'Shoes', 'Hats'], [9, 17]));
    expect(file).toMatchObject({ source: 'google', stored: 23, duplicate: 4 });
  });

  test('of another account start a source, which its actions find', async () => {
    const actions = save('time,unit_id,target,action\n2026-03-02T10:00Z,Tyres,unit,pause');
    const { files } = await importFiles(context, [actions, exported(GOOGLE, ['Tyres'], [1, 3])]);
    expect(files).toMatchObject([
      { kind: 'actions', source: 'google-2' },
      { kind: 'reports', source: 'google-2' },
    ]);
  });

  test('with the same names but other costs overwrite nothing unasked', async () => {
    const path = exported(GOOGLE, ['Brand', 'Shoes'], [1, 10], 99);
    const before = await storedCost();
    await expect(importOne(path)).rejects.toThrow('--source google-3');
    expect(await storedCost()).toBe(before);
  });

  test.each([
    ['one day in common, at nearly the same cost', [5, 6], 9.7],
    ['days far apart', [20, 21], 10],
  ])('with the same names and %s are not merged unasked', async (_, days, cost) => {
    await expect(importOne(exported(META, ['Brand'], days, cost))).rejects.toThrow('--source meta-2');
  });

  test('with the same names from an unfinished day on continue the source, and say so', async () => {
    const file = await importOne(exported(META, ['Brand'], [5, 7], 12), { dryRun: true });
    expect(file).toMatchObject({ source: 'meta', warnings: [expect.stringContaining('--source meta-2')] });
  });

  test('by ad name are no surer of their account than by campaign name', async () => {
    const path = exported('Day,Ad name,Amount spent (USD),Impressions', ['Brand'], [1, 5], 99);
    await expect(importOne(path)).rejects.toThrow('--source meta-2');
  });

  test('are not stored by a dry run, or when they prove ambiguous at their end', async () => {
    const before = await storedCost();
    expect(await importOne(exported(META, ['Brand'], [6, 7]), { dryRun: true })).toMatchObject({ read: 2, cost: 20 });
    const late = save(`Day,Campaign,Cost\n${'2026-03-01,a,1\n'.repeat(20_000)}2026-03-01 - 2026-03-07,a,1`);
    await expect(importOne(late)).rejects.toThrow('--daily');
    expect(await storedCost()).toBe(before);
  });

  test('can be undone, which brings back what they replaced', async () => {
    const before = await storedCost();
    const { id } = await importOne(exported(META, ['Brand'], [5, 6], 1000), { source: 'meta' });
    expect(await storedCost()).toBe(before + 1990);
    await undoImport(context, id);
    expect(await storedCost()).toBe(before);
  });
});

test('auction logs are stored whole or not at all, and can be undone', { timeout: 30_000 }, async () => {
  const candidates = [{ unit_id: 'a', bid: 1, pctr: 0.1 }];
  const log = (id: number) => JSON.stringify({ id, time: '2026-03-01T10:00:00Z', slots: 1, candidates, shown: [] });
  const stored = async () => (await countAuctions(context.store)).rows;
  expect(await importOne(save([1, 1, 2].map(log).join('\n')))).toMatchObject({ stored: 2, duplicate: 1 });
  const later = await importOne(save([2, 3].map(log).join('\n')));
  expect(later).toMatchObject({ stored: 1, duplicate: 1 });
  await expect(importOne(save(`${`${log(4)}\n`.repeat(2000)}${'x'.repeat(9e6)}`))).rejects.toThrow('8 MB');
  expect(await stored()).toBe(3);
  await undoImport(context, later.id, KINDS);
  expect(await stored()).toBe(2);
});

test('the command keeps the good rows, names the bad ones, and ends with status 1', { timeout: 30_000 }, async () => {
  const reports = save('date,unit_id,cost\n2026-03-01,a,1\n31/02/2026,a,1\nTotal,,2\n', 'reports.csv');
  const log = {
    id: 'r',
    time: '2026-03-01T10:00:00Z',
    slots: 1,
    candidates: [{ unit_id: 'a', bid: 1, pctr: 0.1 }],
    shown: [],
  };
  const logs = save(`${JSON.stringify(log)}\n`.repeat(2));
  const { stdout, stderr, status } = await commandLine().run('import', reports, logs, '--json');
  expect(JSON.parse(stdout).files).toMatchObject([
    { path: reports, kind: 'reports', read: 2, stored: 1, duplicate: 0, rejected: 1 },
    { path: logs, kind: 'auctions', read: 2, stored: 1, duplicate: 1, rejected: 0 },
  ]);
  expect(stderr).toBe(`${reports}, line 3: date: "31/02/2026" is not a date\n`);
  expect(status).toBe(1);
});
