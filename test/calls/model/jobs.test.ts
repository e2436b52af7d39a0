/** The recurring jobs that train the call list's model and score each day. The cases follow one market in order. */
import { expect, test } from 'vitest';
import { loadCallList } from '../../../lib/calls/list/jobs.ts';
import { CALL_MODEL } from '../../../lib/calls/model/card.ts';
import { callModelJobs } from '../../../lib/calls/model/daily-jobs.ts';
import { loadCallRun } from '../../../lib/calls/model/store.ts';
import { withdrawResults } from '../../../lib/churn/scoring/withdraw-jobs.ts';
import { undoImport } from '../../../lib/ingest/imports/publish-jobs.ts';
import { createMetrics } from '../../../lib/platform/process/metrics.ts';
import { listCards, loadChampionId } from '../../../lib/registry/store.ts';
import { temporaryContext } from '../../support/context.ts';
import { importReports, report, START, span } from '../../support/records.ts';

const context = temporaryContext({ keep: true, env: { ADKEEP_QUIET_SECONDS: '0' } });

/** Runs a job once, and returns the jobs that it woke. */
async function runJob(name: string) {
  const woken: string[] = [];
  const service = { ...context, log: { info() {} }, metrics: createMetrics(), wake: (job: string) => woken.push(job) };
  await callModelJobs.find((job) => job.name === name).run(service);
  return woken;
}

const spend = (day: number, index: number, cost: number) =>
  report(day, `u${index}`, cost, { advertiser_id: `a${index}` });
/** Of 60 advertisers, the first 20 leave one after another, each after a week at half its pace. */
const market = (first: number, last: number) =>
  span(first, last).flatMap((day) =>
    span(1, 60).flatMap((index) => {
      const daysLeft = index <= 20 ? 17 + index - day : Infinity;
      return daysLeft > 0 ? spend(day, index, daysLeft > 7 ? 100 : 50) : [];
    }),
  );
const loadRun = (day: number) => loadCallRun(context.store, 'default', START + day);
const listCalled = async () => (await loadCallList(context, {})).items.map(({ advertiser_id }) => advertiser_id);

test('the rule scores the last day, once, until there is enough history for a model', async () => {
  await importReports(context, market(0, 30));
  expect(await runJob('retrain-calls')).toEqual([]);
  expect(await runJob('score-days')).toEqual(['call-alerts']);
  expect([await loadRun(29), await loadRun(30)]).toMatchObject([undefined, { tier: 'rule' }]);
  expect(await runJob('score-days')).toEqual([]);
});

test('a model is trained once for the new days, and then scores every day that closes', async () => {
  await importReports(context, market(31, 47));
  expect(await runJob('retrain-calls')).toEqual(['score-days']);
  expect(await runJob('retrain-calls')).toEqual([]);
  await runJob('score-days');
  await importReports(context, market(48, 49));
  await runJob('score-days');
  const byChampion = { tier: 'short', horizon: 14, model: await loadChampionId(context.store, CALL_MODEL) };
  expect(await Promise.all([47, 48, 49].map(loadRun))).toMatchObject([byChampion, byChampion, byChampion]);
  expect(await listCalled()).toEqual([]);
});

test('a restatement changes the list, and withdrawing it takes back the list and the model that read it', async () => {
  const champion = await loadChampionId(context.store, CALL_MODEL);
  const { id } = await importReports(context, [
    ...span(45, 49).map((day) => spend(day, 60, 0)),
    ...market(50, 50).slice(0, -1),
  ]);
  await runJob('score-days');
  expect(await listCalled()).toEqual(['a60']);
  await runJob('retrain-calls');
  expect(await listCards(context.store)).toHaveLength(2);

  await undoImport(context, id);
  await withdrawResults(context);
  expect(await listCards(context.store)).toMatchObject([{ id: champion }]);
  expect(await loadRun(50)).toBeUndefined();
  await runJob('score-days');
  expect(await loadRun(49)).toMatchObject({ model: champion });
  expect(await listCalled()).toEqual([]);
});

test('the job scores the last day again when its reports are restated', async () => {
  const before = await loadRun(49);
  await importReports(
    context,
    span(45, 49).map((day) => spend(day, 59, 0)),
  );
  expect(await runJob('score-days')).toEqual(['call-alerts']);
  expect((await loadRun(49)).run).toBeGreaterThan(before.run);
  expect(await listCalled()).toEqual(['a59']);
});
