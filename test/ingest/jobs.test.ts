import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { seededRandom } from '../../lib/base/random.ts';
import { finishInterruptedImports, undoImport } from '../../lib/ingest/imports/publish-jobs.ts';
import { ingestFile, stageFile } from '../../lib/ingest/imports/staging-jobs.ts';
import { listImports, saveImport } from '../../lib/ingest/imports/store.ts';
import { ingestActions, ingestImportKinds, ingestReports } from '../../lib/ingest/jobs.ts';
import { currentReportsSql } from '../../lib/ingest/reports/store.ts';
import { loadStoreStatus } from '../../lib/ingest/status/store.ts';
import { loadUnits } from '../../lib/ingest/units/store.ts';
import { openContext } from '../../lib/platform/process/context.ts';
import { emptyTables, executeAsAdmin, temporaryContext } from '../support/context.ts';
import {
  action,
  at,
  costsKnownOn,
  drawCalendar,
  importActions,
  importReports,
  marketOn,
  marketsThrough,
  report,
  START,
  span,
} from '../support/records.ts';

const context = temporaryContext({ share: true });

async function currentCosts() {
  const rows = await context.store.query<{ key: string; total: number }>(
    `SELECT concat(unit_id, '/', day - ${START}) AS key, sum(cost) AS total FROM ${currentReportsSql('true')} GROUP BY key`,
  );
  return Object.fromEntries(rows.map(({ key, total }) => [key, total]));
}

test('rows of one file add up exactly, untidy ones too, and the same rows again change nothing', async () => {
  const rows = [
    ...[0.1, 0.2, 33.3, 33.3].map((cost) => report(0, 'a', cost, { conversions: 0.1 })),
    report(0, 'refund', -1.005),
    report(1, '9007199254740993', 0, { clicks: 5, impressions: 1 }),
  ];
  expect(await importReports(context, rows)).toMatchObject({ stored: 6, duplicate: 0 });
  expect(await importReports(context, rows.toReversed())).toMatchObject({ stored: 0, duplicate: 6 });
  expect(await currentCosts()).toEqual({ 'a/0': 66.9, 'refund/0': -1.005, '9007199254740993/1': 0 });
  expect((await loadStoreStatus(context.store)).reports).toEqual({
    rows: 3,
    units: 3,
    first_day: '2026-01-05',
    last_day: '2026-01-06',
    cost: 65.895,
  });
});

test('a later file replaces only the unit-days that it holds, and a redelivery does not bring back the earlier', async () => {
  const first = [report(0, 'a', 10), report(0, 'b', 20), report(0, 'c', 30)];
  await importReports(context, first);
  const second = [report(0, 'a', 5), report(0, 'a', 7), report(0, 'b', 15, { owner: 'Kim' }), report(0, 'b', 5)];
  expect(await importReports(context, second)).toMatchObject({ stored: 2, duplicate: 2 });
  expect(await ingestReports(context, first, { isRedelivery: true })).toEqual({ stored: 0, duplicate: 3 });
  expect(await currentCosts()).toEqual({ 'a/0': 12, 'b/0': 20, 'c/0': 30 });
  expect(await loadUnits(context.store, 'default', ['b'])).toMatchObject([{ owner: 'Kim', advertiser_id: 'b' }]);
  // A different file may restate a day back to what it was.
  expect(await importReports(context, [report(0, 'a', 10)])).toMatchObject({ stored: 1 });
  expect((await loadStoreStatus(context.store)).reports.cost).toBe(60);
});

test('in a stream the later version wins, and a redelivery never brings back the earlier, merged or not', async () => {
  const early = report(0, 'a', 10);
  const late = report(0, 'a', 12);
  expect(await ingestReports(context, [early, early, late])).toEqual({ stored: 2, duplicate: 1 });
  expect(await ingestReports(context, [early, report(0, 'b', 1)], { isRedelivery: true })).toEqual({
    stored: 1,
    duplicate: 1,
  });
  expect(await currentCosts()).toEqual({ 'a/0': 12, 'b/0': 1 });
  await executeAsAdmin(context, 'OPTIMIZE TABLE reports FINAL');
  expect(await currentCosts()).toEqual({ 'a/0': 12, 'b/0': 1 });
  expect(await context.store.query('SELECT count() AS rows FROM reports')).toEqual([{ rows: 3 }]);
});

test('reported_at decides over arrival, and a version without it goes by arrival', async () => {
  await ingestReports(
    context,
    ['a', 'b'].map((unit) => report(0, unit, 3, { reported_at: at(3) })),
  );
  expect(await ingestReports(context, [report(0, 'a', 2, { reported_at: at(2) })])).toEqual({
    stored: 0,
    duplicate: 1,
  });
  await importReports(context, [
    report(0, 'b', 9),
    report(0, 'c', 5, { reported_at: at(5) }),
    report(0, 'c', 4, { reported_at: at(4) }),
  ]);
  expect(await currentCosts()).toEqual({ 'a/0': 3, 'b/0': 9, 'c/0': 5 });
});

test('segments add up and are restated one by one, and never add to a whole day told earlier', async () => {
  const segments = (unit: string) => [report(0, unit, 4, { segment: 'phone' }), report(0, unit, 6, { segment: 'tv' })];
  await ingestReports(context, [...segments('a'), report(0, 'b', 9), ...segments('c')]);
  await ingestReports(context, [report(0, 'a', 5, { segment: 'phone' }), ...segments('b'), report(0, 'c', 8)]);
  expect(await currentCosts()).toEqual({ 'a/0': 11, 'b/0': 10, 'c/0': 8 });
});

test('the SQL and the histories agree on the current versions, whatever arrives', async () => {
  const random = seededRandom(3);
  const pick = <Item>(...items: Item[]) => items[Math.floor(random() * items.length)];
  const someReports = () =>
    span(1, 400).map(() =>
      report(0, `u${Math.floor(random() * 300)}`, pick(1, 2, 4), {
        segment: pick(null, null, 'x', 'y'),
        reported_at: pick(null, null, at(1), at(2)),
        advertiser_id: pick(null, 'a'),
      }),
    );
  for (const ingest of [importReports, ingestReports, importReports, ingestReports])
    await ingest(context, someReports());
  expect(costsKnownOn(await marketsThrough(context, 0), 0)).toEqual(await currentCosts());
});

test('an action is stored once: by its id, or else by all that it says', async () => {
  const named = action(at(0), 'a', { event_id: 'e1' });
  const plain = action(at(0), 'a', { new_value: 0 });
  expect(await ingestActions(context, [named, plain, plain])).toEqual({ stored: 2, duplicate: 1 });
  const file = [{ ...named, time: at(1) }, plain, { ...plain, new_value: null }];
  expect(await importActions(context, file)).toMatchObject({ stored: 1, duplicate: 2 });
  expect(await loadStoreStatus(context.store)).toMatchObject({
    actions: { rows: 3 },
    reports: { units: 0, last_day: null },
  });
});

test('a file that fails while being read leaves nothing, and an empty one is no import', async () => {
  function* batches() {
    yield marketOn([0]);
    throw new Error('cut short');
  }
  await expect(ingestFile(context, { kind: 'reports', path: 'x', batches: batches() })).rejects.toThrow('cut short');
  expect(await importReports(context, [])).toEqual({ id: null, stored: 0, duplicate: 0 });
  expect(await currentCosts()).toEqual({});
  expect(await listImports(context.store)).toEqual([]);
});

test('an import killed after any of its writes is all there or not at all, once the store is opened again', async () => {
  const clickhouseUrl = readFileSync(`${context.settings.data}/address`, 'utf8');
  const outcomes = new Set<string>();
  for (let writes = 1; outcomes.size < 3; writes++) {
    await emptyTables(context);
    let left = writes;
    const outcome = await new Promise<string>((resolve, reject) => {
      const dying =
        (write: (...args: never[]) => Promise<void>) =>
        async (...args: never[]) => {
          await write(...args);
          if (--left === 0) await new Promise(() => resolve('killed'));
        };
      const store = { ...context.store, insert: dying(context.store.insert), execute: dying(context.store.execute) };
      importReports({ ...context, store } as never, marketOn([0, 1])).then(() => resolve('finished'), reject);
    });
    const reopened = await openContext({
      env: { ADKEEP_CLICKHOUSE_URL: clickhouseUrl },
      recovery: [(opening) => finishInterruptedImports(opening, ingestImportKinds)],
    });
    const { reports, closed_through } = await loadStoreStatus(reopened.store);
    await reopened.store.close();
    expect(['0 0 null', '40 20 2026-01-06']).toContain(`${reports.cost} ${reports.units} ${closed_through}`);
    outcomes.add(`${outcome} ${reports.cost}`);
    if (outcome === 'finished') break;
  }
  expect([...outcomes]).toEqual(['killed 0', 'killed 40', 'finished 40']);
});

test('an import whose staged rows were lost to a power cut is taken back, and can be repeated', async () => {
  const { store } = context;
  const staged = await stageFile(context, { kind: 'reports', path: 'file', batches: [marketOn([0, 1])] });
  // The record says that there were two days, and only one is left.
  const left = await stageFile(context, { kind: 'reports', path: 'file', batches: [marketOn([0])] });
  await saveImport(store, { ...staged, id: left.id });
  await finishInterruptedImports(context, ingestImportKinds);
  expect([await currentCosts(), await listImports(store)]).toEqual([{}, []]);
  expect(await importReports(context, marketOn([0, 1]))).toMatchObject({ stored: 40 });
});

test('an undo takes back versions, units and closed days, and the file can be imported again', async () => {
  await importReports(context, marketOn([0, 1], 2));
  const before = await loadStoreStatus(context.store);
  const mistake = [report(1, 'u1', 99, { owner: 'Wrong' }), report(2, 'stray', 1)];
  const { id } = await importReports(context, mistake);
  expect(await drawCalendar(context)).toBe('ccc');
  await undoImport(context, id as number);
  expect(await loadStoreStatus(context.store)).toEqual(before);
  expect(await loadUnits(context.store, undefined, ['u1', 'stray'])).toMatchObject([{ unit_id: 'u1', owner: '' }]);
  await expect(undoImport(context, id as number)).rejects.toThrow('no import');
  expect(await importReports(context, mistake)).toMatchObject({ stored: 2 });
});

test('an undo that would take rows of a later file with it is refused', async () => {
  const { id } = await importReports(context, marketOn([0, 1], 2));
  await importReports(context, marketOn([1, 2], 2));
  await expect(undoImport(context, id as number)).rejects.toThrow('repeats rows');
});
