import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { seeded } from '../../lib/base/random.ts';
import { finishInterrupted, undoImport } from '../../lib/ingest/imports/publish-jobs.ts';
import { listImports, saveImport } from '../../lib/ingest/imports/store.ts';
import { ingestActions, ingestFile, ingestReports, stageFile } from '../../lib/ingest/jobs.ts';
import { currentReports } from '../../lib/ingest/reports/store.ts';
import { storeStatus } from '../../lib/ingest/status/store.ts';
import { describeUnits } from '../../lib/ingest/units/store.ts';
import { openPorts } from '../../lib/platform/process/context.ts';
import { emptyTables, temporaryPorts } from '../support/context.ts';
import {
  action,
  at,
  calendarOf,
  costsKnownOn,
  importActions,
  importReports,
  marketOn,
  marketsThrough,
  report,
  START,
  span,
} from '../support/records.ts';

const ports = temporaryPorts({ share: true });

async function currentCosts() {
  const rows = await ports.store.query<{ key: string; total: number }>(
    `SELECT concat(unit_id, '/', day - ${START}) AS key, sum(cost) AS total FROM ${currentReports('true')} GROUP BY key`,
  );
  return Object.fromEntries(rows.map(({ key, total }) => [key, total]));
}

test('rows of one file add up exactly, untidy ones too, and the same rows again change nothing', async () => {
  const rows = [
    ...[0.1, 0.2, 33.3, 33.3].map((cost) => report(0, 'a', cost, { conversions: 0.1 })),
    report(0, 'refund', -1.005),
    report(1, '9007199254740993', 0, { clicks: 5, impressions: 1 }),
  ];
  expect(await importReports(ports, rows)).toMatchObject({ stored: 6, duplicate: 0 });
  expect(await importReports(ports, rows.toReversed())).toMatchObject({ stored: 0, duplicate: 6 });
  expect(await currentCosts()).toEqual({ 'a/0': 66.9, 'refund/0': -1.005, '9007199254740993/1': 0 });
  expect((await storeStatus(ports.store)).reports).toEqual({
    rows: 3,
    units: 3,
    first_day: '2026-01-05',
    last_day: '2026-01-06',
    cost: 65.895,
  });
});

test('a later file replaces only the unit-days that it holds, and the older file again does not come back', async () => {
  const first = [report(0, 'a', 10), report(0, 'b', 20), report(0, 'c', 30)];
  await importReports(ports, first);
  const second = [report(0, 'a', 5), report(0, 'a', 7), report(0, 'b', 15, { owner: 'Kim' }), report(0, 'b', 5)];
  expect(await importReports(ports, second)).toMatchObject({ stored: 2, duplicate: 2 });
  expect(await importReports(ports, first)).toMatchObject({ stored: 0, duplicate: 3 });
  expect(await ingestReports(ports, first)).toEqual({ stored: 0, duplicate: 3 });
  expect(await currentCosts()).toEqual({ 'a/0': 12, 'b/0': 20, 'c/0': 30 });
  expect(await describeUnits(ports.store, 'default', ['b'])).toMatchObject([{ owner: 'Kim', advertiser_id: 'b' }]);
  // A different file may restate a day back to what it was.
  expect(await importReports(ports, [report(0, 'a', 10)])).toMatchObject({ stored: 1 });
  expect((await storeStatus(ports.store)).reports.cost).toBe(60);
});

test('in a stream the later version wins, and a redelivery never brings back the earlier, merged or not', async () => {
  const [early, late] = [report(0, 'a', 10), report(0, 'a', 12)];
  expect(await ingestReports(ports, [early, early, late])).toEqual({ stored: 2, duplicate: 1 });
  expect(await ingestReports(ports, [early, report(0, 'b', 1)])).toEqual({ stored: 1, duplicate: 1 });
  expect(await currentCosts()).toEqual({ 'a/0': 12, 'b/0': 1 });
  await ports.store.execute('OPTIMIZE TABLE reports FINAL');
  expect(await currentCosts()).toEqual({ 'a/0': 12, 'b/0': 1 });
  expect(await ports.store.query('SELECT count() AS rows FROM reports')).toEqual([{ rows: 3 }]);
});

test('reported_at decides over arrival, and a version without it goes by arrival', async () => {
  await ingestReports(
    ports,
    ['a', 'b'].map((unit) => report(0, unit, 3, { reported_at: at(3) })),
  );
  expect(await ingestReports(ports, [report(0, 'a', 2, { reported_at: at(2) })])).toEqual({ stored: 0, duplicate: 1 });
  await importReports(ports, [
    report(0, 'b', 9),
    report(0, 'c', 5, { reported_at: at(5) }),
    report(0, 'c', 4, { reported_at: at(4) }),
  ]);
  expect(await currentCosts()).toEqual({ 'a/0': 3, 'b/0': 9, 'c/0': 5 });
});

test('segments add up and are restated one by one, and never add to a whole day told earlier', async () => {
  const segments = (unit: string) => [report(0, unit, 4, { segment: 'phone' }), report(0, unit, 6, { segment: 'tv' })];
  await ingestReports(ports, [...segments('a'), report(0, 'b', 9), ...segments('c')]);
  await ingestReports(ports, [report(0, 'a', 5, { segment: 'phone' }), ...segments('b'), report(0, 'c', 8)]);
  expect(await currentCosts()).toEqual({ 'a/0': 11, 'b/0': 10, 'c/0': 8 });
});

test('the SQL and the histories agree on the current versions, whatever arrives', async () => {
  const random = seeded(3);
  const pick = <Item>(...items: Item[]) => items[Math.floor(random() * items.length)];
  const someReports = () =>
    span(1, 400).map(() =>
      report(0, `u${Math.floor(random() * 300)}`, pick(1, 2, 4), {
        segment: pick(null, null, 'x', 'y'),
        reported_at: pick(null, null, at(1), at(2)),
        advertiser_id: pick(null, 'a'),
      }),
    );
  for (const ingest of [importReports, ingestReports, importReports, ingestReports]) await ingest(ports, someReports());
  expect(costsKnownOn(await marketsThrough(ports, 0), 0)).toEqual(await currentCosts());
});

test('an action is stored once: by its id, or else by all that it says', async () => {
  const [named, plain] = [action(at(0), 'a', { event_id: 'e1' }), action(at(0), 'a', { new_value: 0 })];
  expect(await ingestActions(ports, [named, plain, plain])).toEqual({ stored: 2, duplicate: 1 });
  const file = [{ ...named, time: at(1) }, plain, { ...plain, new_value: null }];
  expect(await importActions(ports, file)).toMatchObject({ stored: 1, duplicate: 2 });
  expect(await storeStatus(ports.store)).toMatchObject({ actions: { rows: 3 }, reports: { units: 0, last_day: null } });
});

test('a file that fails while being read leaves nothing, and an empty one is no import', async () => {
  function* batches() {
    yield marketOn([0]);
    throw new Error('cut short');
  }
  await expect(ingestFile(ports, { kind: 'reports', path: 'x', batches: batches() })).rejects.toThrow('cut short');
  expect(await importReports(ports, [])).toEqual({ id: null, stored: 0, duplicate: 0 });
  expect(await currentCosts()).toEqual({});
  expect(await listImports(ports.store)).toEqual([]);
});

test('an import killed after any of its writes is all there or not at all, once the store is opened again', async () => {
  const clickhouseUrl = readFileSync(`${ports.settings.data}/address`, 'utf8');
  const outcomes = new Set<string>();
  for (let writes = 1; outcomes.size < 3; writes++) {
    await emptyTables(ports);
    let left = writes;
    const outcome = await new Promise<string>((resolve, reject) => {
      const dying =
        (write: (...args: never[]) => Promise<void>) =>
        async (...args: never[]) => {
          await write(...args);
          if (--left === 0) await new Promise(() => resolve('killed'));
        };
      const store = { ...ports.store, insert: dying(ports.store.insert), execute: dying(ports.store.execute) };
      importReports({ ...ports, store } as never, marketOn([0, 1])).then(() => resolve('finished'), reject);
    });
    const reopened = await openPorts({ env: { ADKEEP_CLICKHOUSE_URL: clickhouseUrl } });
    const { reports, closed_through } = await storeStatus(reopened.store);
    await reopened.store.close();
    expect(['0 0 null', '40 20 2026-01-06']).toContain(`${reports.cost} ${reports.units} ${closed_through}`);
    outcomes.add(`${outcome} ${reports.cost}`);
    if (outcome === 'finished') break;
  }
  expect([...outcomes]).toEqual(['killed 0', 'killed 40', 'finished 40']);
});

test('an import whose staged rows were lost to a power cut is taken back, and can be repeated', async () => {
  const { store, settings } = ports;
  const staged = await stageFile(ports, { kind: 'reports', path: 'file', batches: [marketOn([0, 1])] });
  // The record says that there were two days, and only one is left.
  const left = await stageFile(ports, { kind: 'reports', path: 'file', batches: [marketOn([0])] });
  await saveImport(store, { ...staged, id: left.id });
  await finishInterrupted({ store, settings });
  expect([await currentCosts(), await listImports(store)]).toEqual([{}, []]);
  expect(await importReports(ports, marketOn([0, 1]))).toMatchObject({ stored: 40 });
});

test('an undo takes back versions, units and closed days, and the file can be imported again', async () => {
  await importReports(ports, marketOn([0, 1], 2));
  const before = await storeStatus(ports.store);
  const mistake = [report(1, 'u1', 99, { owner: 'Wrong' }), report(2, 'stray', 1)];
  const { id } = await importReports(ports, mistake);
  expect(await calendarOf(ports)).toBe('ccc');
  await undoImport(ports, id as number);
  expect(await storeStatus(ports.store)).toEqual(before);
  expect(await describeUnits(ports.store, undefined, ['u1', 'stray'])).toMatchObject([{ unit_id: 'u1', owner: '' }]);
  await expect(undoImport(ports, id as number)).rejects.toThrow('no import');
  expect(await importReports(ports, mistake)).toMatchObject({ stored: 2 });
});

test('an undo that would take rows of a later file with it is refused', async () => {
  const { id } = await importReports(ports, marketOn([0, 1], 2));
  await importReports(ports, marketOn([1, 2], 2));
  await expect(undoImport(ports, id as number)).rejects.toThrow('repeats rows');
});
