import { expect, test } from 'vitest';
import { listAlerts } from '../../../lib/alerts/store.ts';
import { formatDay, parseDay } from '../../../lib/base/day.ts';
import { seededRandom } from '../../../lib/base/random.ts';
import { defaultSettings } from '../../../lib/churn/model/settings.ts';
import { listMonitorReports, monitorModels } from '../../../lib/churn/monitoring/jobs.ts';
import { scoreDay } from '../../../lib/churn/scoring/jobs.ts';
import { loadActiveScorer } from '../../../lib/churn/scoring/scorer-store.ts';
import { fitModel } from '../../../lib/churn/training/fit-in-parallel.ts';
import { trainChallenger } from '../../../lib/churn/training/gate.ts';
import { train } from '../../../lib/churn/training/jobs.ts';
import { retrainIfDue } from '../../../lib/churn/training/retrain-jobs.ts';
import { loadTrainingHistory } from '../../../lib/churn/training/store.ts';
import { unpack } from '../../../lib/churn/windows/unpack.ts';
import { ingestFile } from '../../../lib/ingest/imports/staging-jobs.ts';
import { listModels, pin, promote, rollBack, unpin } from '../../../lib/registry/jobs.ts';
import { loadModel } from '../../../lib/registry/store.ts';
import { Marketplace } from '../../../lib/simulator/advertisers/marketplace.ts';
import { temporaryContext } from '../../support/context.ts';

const context = temporaryContext({ keep: true });
const start = parseDay('2026-01-01');
const { reports } = new Marketplace({ advertisers: 70, seed: 5, start }).run(100);
const firstVersions = reports.filter(({ date, reported_at }) => reported_at?.startsWith(date));
const days = (from: number, until: number) =>
  firstVersions
    .filter(({ date }) => date >= formatDay(start + from) && date < formatDay(start + until))
    .map((row) => ({ ...row, reported_at: null }));
const load = (rows: typeof reports) => ingestFile(context, { kind: 'reports', path: 'reports', batches: [rows] });
const score = (day: number) => scoreDay(context, { source: 'default', day: start + day });
const inUse = async () => (await loadActiveScorer(context)).id;
let first: string;

test('the first model comes by itself, once there is enough history, and only once, even after a crash', async () => {
  await load(days(0, 15));
  expect(await retrainIfDue(context)).toEqual([]);
  await load(days(15, 60));
  // This trainer dies at the worst moment: its model is stored, and not yet the champion.
  const insert: typeof context.store.insert = (table, ...rest) =>
    table === 'decisions' ? Promise.reject(new Error('killed')) : context.store.insert(table, ...rest);
  await expect(retrainIfDue({ ...context, store: { ...context.store, insert } })).rejects.toThrow('killed');
  expect(await inUse()).toBe('rule');

  const trainings = await retrainIfDue(context);
  expect(await listModels(context)).toHaveLength(1);
  expect(trainings).toMatchObject([{ state: 'champion', last_day: '2026-03-01' }]);
  first = trainings[0].id;
  expect(await retrainIfDue(context)).toEqual([]);
});

test('past scores get their real accuracy when their labels mature', async () => {
  await score(59);
  await monitorModels(context);
  expect((await listMonitorReports(context))[0].accuracy).toBeUndefined();
  await load(days(60, 70));
  await monitorModels(context);
  const spend = (rows: typeof reports, unit: string) =>
    rows.reduce((sum, row) => sum + (row.unit_id === unit ? row.cost : 0), 0);
  const window = days(50, 60);
  const horizon = days(60, 70);
  const planned = new Set(
    [...window, ...horizon]
      .filter((row) => row.end_date && row.end_date <= formatDay(start + 69))
      .map((row) => row.unit_id),
  );
  const eligible = [...new Set(window.map((row) => row.unit_id))].filter(
    (unit) => spend(window, unit) > 10 && !planned.has(unit),
  );
  const { all } = (await listMonitorReports(context))[0].accuracy;
  expect(all).toMatchObject({
    windows: eligible.length,
    positives: eligible.filter((unit) => spend(horizon, unit) <= 10).length,
  });
  expect(all.auc.low).toBeGreaterThan(0.5);
  expect(await listAlerts(context.store, { kind: 'drift' }, 10)).toEqual([]);
});

test('a lasting shift in an input raises one drift alert, before any label is in', async () => {
  await load(days(70, 100).map((row) => ({ ...row, impressions: 3 * (row.impressions ?? 0) })));
  await score(92);
  await score(93);
  await monitorModels(context);
  await monitorModels(context);
  expect(await listAlerts(context.store, { kind: 'drift' }, 10)).toMatchObject([
    { time: '2026-04-03T23:59:59.999Z', message: expect.stringContaining('click rate') },
  ]);
});

const loadMarkets = async () => unpack((await loadTrainingHistory(context.store, defaultSettings())).markets);
let trueMarkets: Awaited<ReturnType<typeof loadMarkets>>;

test('a challenger trained on corrupted labels is refused, and stays listed', async () => {
  trueMarkets = await loadMarkets();
  // A bad restatement: every unit spends to the end of day 65, except that some healthy ones stop at random.
  const random = seededRandom(1);
  const units = new Map(days(0, 66).map((row) => [row.unit_id, row]));
  const costs = new Map(days(0, 66).map((row) => [`${row.unit_id} ${row.date}`, row]));
  const restated = [...units.values()].flatMap((last) => {
    const stops = last.date === formatDay(start + 65) && random() < 0.7;
    return Array.from({ length: 66 }, (_, day) => {
      const date = formatDay(start + day);
      const row = costs.get(`${last.unit_id} ${date}`);
      return row ? { ...row, cost: stops ? 0 : row.cost } : date > last.date ? { ...last, date, cost: 50 } : [];
    }).flat();
  });
  await load([...restated, ...days(66, 100)]);
  const challenger = await train(context);
  expect(challenger).toMatchObject({ state: 'refused', gate: { against: first, test: { last_day: '2026-03-31' } } });
  expect(challenger.last_day).toBe('2026-03-25');
  expect(await inUse()).toBe(first);
});

test('a worse model is refused even when it knows only one day more than the champion', async () => {
  const settings = defaultSettings();
  const through = start + 76;
  const corrupted = await loadMarkets();
  const champion = await loadModel(context.store, first);
  const fit = (day: number) => fitModel(corrupted, settings, day, () => {});
  const { model, verdict } = await trainChallenger({ markets: trueMarkets, through, settings, champion }, fit);
  expect(model.trainedThrough).toBe(champion.trainedThrough + 1);
  expect(verdict).toMatchObject({ passed: false, test: { first_day: '2026-03-02', last_day: '2026-03-08' } });
});

test('an operator can promote, pin, unpin and roll back', async () => {
  const [refused] = await listModels(context);
  await promote(context, refused.id);
  expect(await inUse()).toBe(refused.id);
  expect(await pin(context, refused.id)).toMatchObject({ pinned: true });
  expect(await unpin(context, refused.id)).toMatchObject({ pinned: false });
  expect((await listModels(context)).flatMap(({ rollback_to = [] }) => rollback_to)).toEqual([first]);
  expect(await rollBack(context, refused.id)).toMatchObject({ id: first, state: 'champion' });
  expect((await listModels(context)).flatMap(({ rollback_to = [] }) => rollback_to)).toEqual([]);
  await expect(rollBack(context, first)).rejects.toThrow('No model was in use before');
  await expect(promote(context, 'nonesuch')).rejects.toThrow('no model "nonesuch"');
});

test('a pinned champion stays, even against a challenger that passes', async () => {
  await pin(context, first);
  expect(await train(context, { horizon: 30 })).toMatchObject({ state: 'waiting', gate: { passed: true } });
  expect(await inUse()).toBe(first);
});
