import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isFoldDue, NO_FOLD } from '../../../lib/churn/windows/fold.ts';
import { discardFolds, foldOldActions, loadFold } from '../../../lib/churn/windows/fold-store.ts';
import type { MarketHistory } from '../../../lib/churn/windows/history.ts';
import { readMarketForUnits } from '../../../lib/churn/windows/store.ts';
import { undoImport } from '../../../lib/ingest/imports/publish-jobs.ts';
import { listImports } from '../../../lib/ingest/imports/store.ts';
import { appendActions } from '../../../lib/ingest/jobs.ts';
import type { Store } from '../../../lib/platform/clickhouse/store.ts';
import type { Action } from '../../../schemas/generated.ts';
import { temporaryContext } from '../../support/context.ts';
import { action, at, importActions, importReports, marketOn, marketsThrough, START } from '../../support/records.ts';

const context = temporaryContext();
const LAST = 99;

/** Each action has a value of its own, by which it is known here. */
const listValues = (markets: MarketHistory[]) =>
  Object.fromEntries(
    markets
      .flatMap(({ advertisers }) => advertisers.flatMap(({ units }) => units))
      .map(({ id, actions }) => [id, actions.map(({ newValue }) => newValue)]),
  );

/** Rebuilds from the actions that were sent: all from that day on, and before it the last of each kind. */
function rebuild(sent: Action[], from: number) {
  const start = at(from, '00:00');
  const sorted = sent.toSorted((a, b) => a.time.localeCompare(b.time));
  const kind = ({ unit_id, target, target_id, action }: Action) => [unit_id, target, target_id, action].join();
  const kept = sorted.filter(
    (one) => one.time >= start || one === sorted.findLast((other) => other.time < start && kind(other) === kind(one)),
  );
  const listFor = (id: string) => kept.filter(({ unit_id }) => unit_id === id).map(({ new_value }) => new_value);
  return { u1: listFor('u1'), u2: listFor('u2') };
}

/** A store on which `interrupt` runs just before a fold is put to use. */
const interruptFold = (interrupt: () => Promise<unknown>): Store => ({
  ...context.store,
  insert: (...args) => interrupt().then(() => context.store.insert(...args)),
});

const anyAction = fc.record({
  day: fc.integer({ min: 0, max: LAST }),
  unit: fc.constantFrom('u1', 'u2'),
  advertiser_id: fc.constantFrom(undefined, 'a1', 'a2'),
  target: fc.constantFrom('tag', 'position'),
  target_id: fc.constantFrom('x', 'y'),
  action: fc.constantFrom('change' as const, 'delete' as const),
});

test('folded actions equal a rebuild, whatever is late, repeated, undone, killed or deleted', async () => {
  const { store } = context;
  await importReports(context, marketOn([LAST], 2));
  let seed = 0;
  let count = 0;
  const draw = () =>
    fc
      .sample(anyAction, { seed: ++seed, numRuns: 40, unbiased: true })
      .map(({ day, unit, ...more }) => action(at(day), unit, { ...more, new_value: ++count }));
  let sent: Action[] = [];
  async function stream() {
    const fresh = draw();
    await appendActions(context, [...fresh, ...sent.slice(0, 5)]);
    sent.push(...fresh);
  }
  async function check(from: number, isFolded = true) {
    expect((await loadFold(store, 'default', START + from)).rows > 0).toBe(isFolded);
    expect(listValues(await marketsThrough(context, LAST, undefined, from))).toEqual(rebuild(sent, from));
  }

  await stream();
  await foldOldActions(store, 'default', START + 30);
  await check(30);
  await check(20, false);
  await stream();
  await check(35);

  const killed = interruptFold(() => Promise.reject(new Error('killed')));
  await expect(foldOldActions(killed, 'default', START + 50)).rejects.toThrow('killed');
  await check(50);
  await foldOldActions(interruptFold(stream), 'default', START + 50);
  await check(50);

  const before = [...sent];
  const file = draw();
  await importActions(context, file);
  sent.push(...file);
  await check(55);
  await foldOldActions(store, 'default', START + 55);
  await undoImport(context, Math.max(...(await listImports(store)).map(({ id }) => id)));
  sent = before;
  await check(55, false);

  await foldOldActions(store, 'default', START + 60);
  expect(await store.query('SELECT uniqExact(fold) AS folds FROM standing_actions')).toEqual([{ folds: 1 }]);
  // A score also takes the few days between the fold and its range.
  const live = await readMarketForUnits(store, 'default', ['u1', 'u2'], { from: START + 65, through: START + LAST });
  expect(listValues([live])).toEqual(rebuild(sent, 60));

  await store.execute("ALTER TABLE standing_actions DELETE WHERE unit_id = 'u2' SETTINGS mutations_sync = 2");
  await check(60);
  await discardFolds(store);
  expect(await store.query('SELECT 1 FROM standing_actions')).toEqual([]);
  await check(60, false);
});

test('a fold is due every two weeks, or once an old day has changed', () => {
  const fold = { id: 1, through: 100, rows: 5, changedDays: [] };
  expect([100, 113, 114].map((through) => isFoldDue(fold, through))).toEqual([false, false, true]);
  expect(isFoldDue({ ...fold, changedDays: [3] }, 100)).toBe(true);
  expect(isFoldDue(NO_FOLD, 100)).toBe(true);
});
