import fc from 'fast-check';
import { expect, test } from 'vitest';
import { NEVER } from '../../../lib/base/day.ts';
import { scorePiece } from '../../../lib/churn/scoring/score-piece.ts';
import { isCheckpointDue, NO_WINDOWS, planRead } from '../../../lib/churn/windows/checkpoint.ts';
import { beginCheckpoint, discardWindows, finishCheckpoint } from '../../../lib/churn/windows/checkpoint-store.ts';
import { type MarketHistory, REPORT, REPORT_WIDTH, thinActions } from '../../../lib/churn/windows/history.ts';
import { listShards, readMarketForUnits, splitShards } from '../../../lib/churn/windows/store.ts';
import { unpack } from '../../../lib/churn/windows/unpack.ts';
import { rateInput } from '../../../lib/ingest/currency/jobs.ts';
import { undoImport } from '../../../lib/ingest/imports/publish-jobs.ts';
import { listImports } from '../../../lib/ingest/imports/store.ts';
import { appendActions, appendReports } from '../../../lib/ingest/jobs.ts';
import { temporaryContext } from '../../support/context.ts';
import {
  action,
  at,
  importActions,
  importReports,
  marketOn,
  marketsThrough,
  report,
  START,
  span,
} from '../../support/records.ts';

const context = temporaryContext({ env: { ADKEEP_CURRENCY: 'EUR' } });
const HISTORY = 20;

/** All that a score of the day reads: the current reports, and the actions without the old ones that no longer stand. */
function describeUnits(markets: MarketHistory[], day: number) {
  const units = markets.flatMap(({ advertisers }) => advertisers.flatMap(({ units }) => units));
  return Object.fromEntries(
    units.map(({ id, reports, signals, actions }) => {
      const rows = span(0, reports.length / REPORT_WIDTH - 1).flatMap((row) => {
        const values = [...reports.subarray(row * REPORT_WIDTH, (row + 1) * REPORT_WIDTH)];
        const isCurrent = values[REPORT.knownUntil] === NEVER;
        return isCurrent ? [[...values.with(REPORT.knownFrom, 0), signals?.stock[row]]] : [];
      });
      return [id, { rows, actions: thinActions(actions, START + day - HISTORY) }];
    }),
  );
}

const anyEvent = fc.record({
  ago: fc.integer({ min: 0, max: 6 }),
  unit: fc.integer({ min: 1, max: 5 }),
  cost: fc.integer({ min: 1, max: 3 }),
  segment: fc.constantFrom(undefined, undefined, 'phone', 'tv'),
  owner: fc.constantFrom(undefined, 'a1', 'a2'),
  target: fc.constantFrom('tag', 'budget', 'target_roas'),
  verb: fc.constantFrom('change' as const, 'delete' as const),
});

test('stored windows equal a rebuild, whatever is restated, late, repeated, missing, undone, killed or deleted', async () => {
  const { store } = context;
  let day = 29;
  let seed = 0;
  const range = () => ({ from: START + day - HISTORY, through: START + day });
  function draw(lateness = 0) {
    const events = fc.sample(anyEvent, { seed: ++seed, numRuns: 20, unbiased: true });
    return {
      reports: events.map(({ ago, unit, cost, segment }) =>
        report(day - lateness - ago, `u${unit}`, cost / 7, {
          advertiser_id: `a${unit}`,
          segment,
          currency: unit === 4 && cost > 1 ? 'USD' : undefined,
          clicks: cost / 3,
          signals: cost > 1 ? { stock: cost } : undefined,
        }),
      ),
      actions: events.map(({ ago, unit, owner, target, verb }, index) =>
        action(at(day - lateness - ago), `u${unit}`, {
          advertiser_id: owner,
          target,
          action: verb,
          new_value: seed + index / 100,
        }),
      ),
    };
  }
  async function stream(lateness = 0) {
    const { reports, actions } = draw(lateness);
    await appendReports(context, [...reports, ...reports.slice(0, 5)]);
    await appendActions(context, [...actions, ...actions.slice(0, 5)]);
  }
  async function read() {
    const shards = await listShards(store, 'default', START + day);
    const pieces = [];
    for await (const readPiece of splitShards(store, shards, range(), 3)) pieces.push(await readPiece());
    return pieces;
  }
  /** `beforeFinish` runs between the storing of the windows and their being put to use. */
  async function write(beforeFinish = async (): Promise<unknown> => undefined) {
    const checkpoint = await beginCheckpoint(store, 'default', range(), 0);
    for (const packed of await read())
      await store.insert('windows', scorePiece({ packed, day: START + day, checkpoint: checkpoint.id }).tables.windows);
    await beforeFinish();
    await finishCheckpoint(store, 'default', checkpoint);
  }
  /** Returns the first days that were read from the reports and from the actions, or nothing if no window was used. */
  async function check(isLive = false) {
    const pieces = await read();
    const { checkpoint, reportsFrom, actionsFrom } = pieces
      .map(({ plan }) => plan)
      .sort((a, b) => a.checkpoint - b.checkpoint)[0];
    const rebuilt = describeUnits(await marketsThrough(context, day, undefined, day - HISTORY), day);
    expect(describeUnits(unpack(pieces), day)).toEqual(rebuilt);
    if (isLive) {
      const live = await readMarketForUnits(store, 'default', Object.keys(rebuilt), range());
      expect(describeUnits([live], day)).toEqual(rebuilt);
    }
    return checkpoint ? [reportsFrom, actionsFrom].map((first) => first && first - START) : [];
  }
  async function moveOn(days: number[], more = []) {
    await importReports(context, [...marketOn(days, 5), ...more]);
    day = days.at(-1);
  }
  const undoLastImport = async () => undoImport(context, Math.max(...(await listImports(store)).map(({ id }) => id)));

  const setRate = (rate: number) =>
    rateInput.store(context, [{ date: '2026-01-01', currency: 'USD', rate }], 'kafka', {});

  await setRate(0.9);
  // Day 20 is a hole.
  await moveOn([...span(0, 19), ...span(21, 29)]);
  for (const lateness of [0, 12, 23]) await stream(lateness);
  await write();
  await stream();
  await moveOn(span(30, 36), [report(36, 'u1', 2, { advertiser_id: 'a2', segment: 'moved' }), report(36, 'new', 1)]);
  await expect(write(() => Promise.reject(new Error('killed')))).rejects.toThrow('killed');
  expect(await check(true)).toEqual([23, 23]);
  await write(async () => {
    expect(await store.query('SELECT uniqExact(checkpoint) AS count FROM windows')).toEqual([{ count: 2 }]);
    await stream();
  });
  expect(await store.query('SELECT uniqExact(checkpoint) AS count FROM windows')).toEqual([{ count: 1 }]);
  expect(await check()).toEqual([30, 30]);

  await appendActions(context, draw(25).actions);
  expect(await check()).toEqual([30, 0]);

  await importActions(context, draw().actions);
  await importReports(context, draw(7).reports);
  await write();
  expect(await check()).toEqual([37, 37]);
  await undoLastImport();
  expect(await check()).toEqual([24, 37]);
  await undoLastImport();
  expect(await check()).toEqual([24, 0]);
  await write();
  await setRate(0.8);
  expect(await check()).toEqual([37, 37]);
  expect(await store.query("SELECT unit_id FROM windows WHERE has(currencies, 'USD')")).toEqual([{ unit_id: 'u4' }]);

  await store.execute("ALTER TABLE windows DELETE WHERE unit_id = 'u3' SETTINGS mutations_sync = 2");
  expect(await check()).toEqual([]);
  await moveOn(span(37, 43));
  await write(() => discardWindows(store));
  expect(await store.query('SELECT 1 FROM windows')).toEqual([]);
});

const version = (changes = {}, epoch = '') => ({ epoch, changes });
const versions = { reports: version({ 95: 1 }), actions: version() };
const checkpoint = { id: 1, from: 1, through: 100, actionsThrough: 97, versions };

test.each([
  ['nothing has changed', versions, { from: 2, through: 101 }, [101, 98]],
  ['a day is restated', { ...versions, reports: version({ 95: 2 }) }, { from: 2, through: 101 }, [95, 98]],
  ['there is a new signal', { ...versions, reports: version({ 95: 1 }, 'stock') }, { from: 2, through: 101 }, [0, 98]],
  ['the history is longer', versions, { from: 0, through: 101 }, [0, 0]],
  ['a past day is scored', versions, { from: 2, through: 101, since: 100 }, [0, 0]],
])('a read goes to the tables from the right days when %s', (_, current, range, expected) => {
  const { reportsFrom, actionsFrom } = planRead(checkpoint, current, range, 101);
  expect([reportsFrom, actionsFrom]).toEqual(expected);
});

test('a checkpoint is due every week, or once most of its days are stale', () => {
  const plan = { checkpoint: 1, reportsFrom: 90, actionsFrom: 98 };
  expect([100, 106, 107].map((day) => isCheckpointDue(checkpoint, plan, day))).toEqual([false, false, true]);
  expect(isCheckpointDue(checkpoint, { ...plan, reportsFrom: 40 }, 101)).toBe(true);
  expect(isCheckpointDue(undefined, NO_WINDOWS, 100)).toBe(true);
});

test("a bidding program's repeats are cut to the last 24 of a day, and old actions to the last of each kind", () => {
  const bid = (day: number, newValue: number) => ({ day, target: 'tag', targetId: 'x', verb: 'change', newValue });
  const cut = { ...bid(5, 0), target: 'budget' };
  const actions = [bid(1, 1), bid(2, 2), cut, ...span(1, 30).map((value) => bid(5, value)), bid(6, 3)];
  expect(thinActions(actions, 3)).toEqual([bid(2, 2), cut, ...span(7, 30).map((value) => bid(5, value)), bid(6, 3)]);
});
