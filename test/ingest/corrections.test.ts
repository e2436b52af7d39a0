import { afterEach, expect, test, vi } from 'vitest';
import { listInbox } from '../../lib/alerts/inbox/store.ts';
import { raiseAlerts } from '../../lib/alerts/jobs.ts';
import { backtest, loadLatestBacktest, redoWithdrawnBacktests } from '../../lib/churn/backtest/jobs.ts';
import { defaultSettings } from '../../lib/churn/model/settings.ts';
import { scoreDueDays } from '../../lib/churn/scoring/daily-jobs.ts';
import { withdrawResults } from '../../lib/churn/scoring/withdraw-jobs.ts';
import { loadTrainingHistory } from '../../lib/churn/training/store.ts';
import { saveUnlessWithdrawn, submitUnlessWithdrawn } from '../../lib/churn/training/submit-jobs.ts';
import { applyTimeZone } from '../../lib/ingest/actions/jobs.ts';
import { closeDueDays } from '../../lib/ingest/days/jobs.ts';
import { undoImport } from '../../lib/ingest/imports/publish-jobs.ts';
import { appendReports, ingestInputs, ingestReports } from '../../lib/ingest/jobs.ts';
import { currentReportsSql } from '../../lib/ingest/reports/store.ts';
import { loadUnits } from '../../lib/ingest/units/store.ts';
import { putState, readState } from '../../lib/platform/clickhouse/key-value.ts';
import { withReceipt } from '../../lib/platform/inputs/redeliveries.ts';
import { createInputHandler } from '../../lib/platform/kafka/input-handler.ts';
import { createMetrics } from '../../lib/platform/process/metrics.ts';
import { readSettings } from '../../lib/platform/process/settings.ts';
import { listCards, loadChampionId, saveModel, setChampion } from '../../lib/registry/store.ts';
import { executeAsAdmin, temporaryContext } from '../support/context.ts';
import { action, at, importActions, importReports, marketsThrough, report, START, span } from '../support/records.ts';

// What is tested here is which results are kept, so no network is trained.
vi.mock('../../lib/platform/process/workers.ts', async (importOriginal) => {
  const workers = await importOriginal();
  const workerClient =
    () =>
    (task, ...rest) =>
      task === 'backtestChurn' ? Promise.resolve({ all: { windows: 1 } }) : workers.workerClient()(task, ...rest);
  return { ...workers, workerClient };
});

const context = temporaryContext();
const metrics = createMetrics();
const service = () => ({ ...context, metrics, log: { info() {} }, wake() {} });
afterEach(() => void vi.useRealTimers());

const A = report(0, 'u', 1);
const B = report(0, 'u', 2);
const currentCost = async () =>
  (await context.store.query(`SELECT cost FROM ${currentReportsSql("unit_id = 'u'")}`))[0].cost;

test('A, B, A ends at A, in three batches or in one, and after a merge', async () => {
  for (const row of [A, B]) await appendReports(context, [row]);
  expect(await ingestReports(context, [A])).toEqual({ stored: 1, duplicate: 0 });
  expect(await ingestReports(context, [A])).toEqual({ stored: 0, duplicate: 1 });
  await executeAsAdmin(context, 'OPTIMIZE TABLE reports FINAL');
  expect(await currentCost()).toBe(1);
  await appendReports(context, [B, A, B]);
  expect(await currentCost()).toBe(2);
});

test('A, B, A in the first batch of a day ends at A, before any merge', async () => {
  await appendReports(context, [A, B, A]);
  expect(await currentCost()).toBe(1);
});

test('a stamp still overrules arrival, and a new signal is no duplicate', async () => {
  const early = { ...A, reported_at: at(1) };
  for (const row of [early, { ...B, reported_at: at(2) }, early]) await appendReports(context, [row]);
  expect(await currentCost()).toBe(2);
  expect((await ingestReports(context, [{ ...B, signals: { tickets: 1 } }])).stored).toBe(1);
});

test('a Kafka offset that comes again changes nothing, and a replayed dead letter replaces nothing newer', async () => {
  const connection = { settings: { topicName: (name) => name, fieldMapping: () => [] }, publish: async () => {} };
  const handler = createInputHandler(connection, service(), ingestInputs[0]);
  async function consume(row, offset, arrived) {
    const messages = [{ offset, value: Buffer.from(JSON.stringify(row)) }];
    await handler.write([await handler.read({ partition: 0, messages }, arrived)]);
    return currentCost();
  }
  const before = Date.now() - 1;
  expect([await consume(A, 1), await consume(B, 2), await consume(A, 1), await consume(A, 3)]).toEqual([1, 2, 2, 1]);
  expect(await consume(report(0, 'u', 9), 0, before)).toBe(1);
  expect(await consume(report(0, 'u', 7), 4, Date.now() + 3_600_000)).toBe(7);
});

test('a recreated Kafka topic can return to earlier figures, and its own repeats change nothing', async () => {
  const connection = { settings: { topicName: (name) => name, fieldMapping: () => [] }, publish: async () => {} };
  const handler = createInputHandler(connection, service(), ingestInputs[0]);
  async function consume(row, offset, maxTimestamp) {
    const messages = [{ offset, value: Buffer.from(JSON.stringify(row)), batchContext: { maxTimestamp } }];
    await handler.write([await handler.read({ partition: 0, messages })]);
    return currentCost();
  }
  expect([await consume(A, 0, '100'), await consume(B, 1, '200')]).toEqual([1, 2]);
  expect([await consume(A, 0, '900'), await consume(B, 1, '900'), await consume(A, 0, '900')]).toEqual([1, 2, 2]);
});

test('a file that is imported again is current again, and says what it replaced', async () => {
  const other = report(0, 'other', 5);
  await importReports(context, [A, other]);
  await importReports(context, [B]);
  const again = await importReports(context, [A, other]);
  expect(again).toMatchObject({ stored: 1, duplicate: 1, replaced: [{ path: 'reports.csv', rows: 1 }] });
  expect(await currentCost()).toBe(1);
  expect(await importReports(context, [A, other])).toEqual({ id: again.id, stored: 0, duplicate: 2 });
});

test('a unit moves to the advertiser of its latest report, and an old row does not move it', async () => {
  const owned = (day, advertiser_id) => report(day, 'u', 1, { advertiser_id });
  async function advertisersOn(day) {
    const [unit] = await loadUnits(context.store, 'default', ['u']);
    return [unit.advertiser_id, (await marketsThrough(context, day))[0].advertisers[0].id];
  }
  await importReports(context, [owned(1, 'a'), owned(2, 'a')]);
  await appendReports(context, [owned(0, 'wrong')]);
  expect(await advertisersOn(2)).toEqual(['a', 'a']);
  await importReports(context, [owned(3, 'b')]);
  expect(await advertisersOn(3)).toEqual(['b', 'b']);
  expect(await advertisersOn(2)).toEqual(['b', 'a']);
});

test('a new time zone moves the stored actions to their days, and is remembered', async () => {
  await importActions(context, [action(at(1, '02:00'), 'u')]);
  await applyTimeZone({ ...context, settings: readSettings({ ADKEEP_TIME_ZONE: 'America/New_York' }) });
  expect(await context.store.query('SELECT day FROM actions')).toEqual([{ day: START }]);
  const settings = readSettings({});
  await applyTimeZone({ ...context, settings });
  expect(settings.timeZone).toBe('America/New_York');
});

test('the list follows a restatement of the last closed day, and an undo', async () => {
  async function listedCost() {
    await closeDueDays(context);
    await scoreDueDays(service());
    const sql = 'SELECT window_cost FROM daily_scores ORDER BY as_of DESC LIMIT 1';
    return (await context.store.query(sql))[0].window_cost;
  }
  await importReports(
    context,
    span(0, 2).map((day) => report(day, 'u', 10)),
  );
  expect(await listedCost()).toBe(30);
  await appendReports(context, [report(2, 'u', 15)]);
  expect(await listedCost()).toBe(35);
  const { id } = await importReports(context, [report(2, 'u', 1), report(3, 'u', 1)]);
  expect(await listedCost()).toBe(22);
  await undoImport(context, id);
  expect(await listedCost()).toBe(35);
});

test("an undo withdraws its file's alerts, model and backtest, and the champion before it returns", async () => {
  const { store } = context;
  const key = { level: 'unit', task: 'churn' };
  const promotions = [];
  async function train(id, last_day) {
    await saveModel(store, { id, ...key, last_day, trained_at: new Date().toISOString() }, {});
    await setChampion(store, key, promotions, { model: id, pinned: false, by: 'gate' });
    promotions.push({ model: id });
  }
  await importReports(context, [A]);
  await train('earlier', A.date);
  const wrong = report(1, 'u', 1);
  const { id } = await importReports(context, [wrong]);
  await train('later', wrong.date);
  await putState(store, 'backtest/unit/churn', { through: wrong.date });
  await raiseAlerts(context, [
    { id: 'x', kind: 'churn', time: at(1), source: 'default', as_of: wrong.date, message: '' },
  ]);
  await undoImport(context, id);
  await withdrawResults(context);
  expect(await loadChampionId(store, key)).toBe('earlier');
  expect(await listCards(store)).toHaveLength(1);
  expect(await readState(store, 'backtest/unit/churn')).toBeUndefined();
  expect(await listInbox(store, {}, 9)).toMatchObject([{ id: 'x', state: 'withdrawn' }]);
});

test('a model whose data is undone while it trains, or while it is being saved, is not kept', async () => {
  const { store } = context;
  const card = { id: 'm', level: 'unit', task: 'churn', gate: { passed: true } };
  const first = await importReports(context, [A]);
  const history = await loadTrainingHistory(store, defaultSettings());
  await undoImport(context, first.id);
  await withdrawResults(context);
  await expect(submitUnlessWithdrawn(store, history, { promotions: [] }, card, {})).rejects.toThrow('taken back');
  expect(await listCards(store)).toEqual([]);

  const second = await importReports(context, [B]);
  const discard = vi.fn();
  const reading = await loadTrainingHistory(store, defaultSettings());
  await expect(saveUnlessWithdrawn(store, reading, () => undoImport(context, second.id), discard)).rejects.toThrow();
  expect(discard).toHaveBeenCalledOnce();
});

test('a backtest that read an undone day is made again, if enough data is left', async () => {
  async function undoAndRedo({ id }) {
    await undoImport(context, id);
    await withdrawResults(context);
    await redoWithdrawnBacktests(context);
    return loadLatestBacktest(context, defaultSettings());
  }
  const history = await importReports(
    context,
    span(0, 39).map((day) => report(day, 'u', 1)),
  );
  const lastDay = await importReports(context, [report(40, 'u', 1)]);
  await backtest(context, { horizon: 7 });
  expect(await undoAndRedo(lastDay)).toMatchObject({ last_day: report(39, 'u', 1).date, settings: { horizon: 7 } });
  expect(await undoAndRedo(history)).toBeUndefined();
});

// It comes last, because the ids of deliveries never run backwards after it has moved the clock.
test('an HTTP batch is a redelivery under the same key, or for ten minutes without one', async () => {
  async function post(row, key) {
    await withReceipt(context.store, [row], key, (isRedelivery) => appendReports(context, [row], { isRedelivery }));
    return currentCost();
  }
  expect([await post(A), await post(B), await post(A)]).toEqual([1, 2, 2]);
  expect([await post(A, 'first'), await post(B, 'second')]).toEqual([1, 2]);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 601_000 });
  expect([await post(A, 'first'), await post(A)]).toEqual([2, 1]);
});
