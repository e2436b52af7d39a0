/** Runs one job of the daily benchmark on a store, in a process of its own, and prints what it took as JSON. */
import { pino } from 'pino';
import { formatDay } from '../lib/base/day.ts';
import { callInputs } from '../lib/calls/jobs.ts';
import { shareCallPass } from '../lib/calls/model/jobs.ts';
import { scoreDay } from '../lib/churn/scoring/jobs.ts';
import { rescoreUnits } from '../lib/churn/scoring/live-jobs.ts';
import { loadActiveScorer } from '../lib/churn/scoring/scorer-store.ts';
import { UNIT_CHURN } from '../lib/churn/training/card.ts';
import type { Checkpoint } from '../lib/churn/windows/checkpoint.ts';
import { discardWindows } from '../lib/churn/windows/checkpoint-store.ts';
import { listClosedRanges, listDayChanges } from '../lib/ingest/days/store.ts';
import { putState, readState } from '../lib/platform/clickhouse/key-value.ts';
import { openContext } from '../lib/platform/process/context.ts';
import { createMetrics } from '../lib/platform/process/metrics.ts';
import type { Action } from '../schemas/generated.ts';

export interface JobCost {
  seconds: number;
  cpuSeconds: number;
  megabytes: number;
}

const [data, name, unitId] = process.argv.slice(2);
const BATCH_UNITS = 10_000;
const LIVE_ACTIONS = 10;

const opened = await openContext({ data, env: { ADKEEP_ALERT_LEVEL: 'unit' } });
const context = { ...opened, log: pino({ enabled: false }), metrics: createMetrics(), wake() {} };
const { store } = context;
const [{ source, last: day }] = await listClosedRanges(store);
const time = `${formatDay(day + 1)}T12:00:00.000Z`;

/** The store's restatements go back this many days, and a checkpoint is written as often. */
const WEEK = 7;

/** Makes the stored windows as old as they are some days after a checkpoint, with its last week restated since. */
async function ageWindows(days: number): Promise<void> {
  const key = `windows/${source}`;
  const checkpoint = (await readState(store, key)) as Checkpoint;
  const through = day - days;
  checkpoint.versions.reports.changes = Object.fromEntries(
    (await listDayChanges(store, source)).map(({ day, changes }) => [day, day === through + 1 - WEEK ? 0 : changes]),
  );
  await putState(store, key, { ...checkpoint, through, actionsThrough: through });
}

async function prepareDay(prepareWindows: () => Promise<void>): Promise<() => Promise<void>> {
  await store.execute('TRUNCATE TABLE call_days');
  await prepareWindows();
  return async () => {
    await scoreDay(context, { source, day, sharedPass: shareCallPass(context) });
    if ((await store.query('SELECT 1 FROM call_days')).length === 0) throw new Error('No call list was made.');
  };
}

/** Each prepares its job, which is not timed, and returns it. All but `cold` need the windows that it stores. */
const JOBS: Record<string, () => Promise<() => Promise<unknown>>> = {
  cold: () => prepareDay(() => discardWindows(store)),
  midweek: () => prepareDay(() => ageWindows(WEEK >> 1)),
  checkpoint: () => prepareDay(() => ageWindows(WEEK)),

  async batch() {
    await ageWindows(WEEK >> 1);
    const series = { source, lastClosed: day, scorer: await loadActiveScorer(context, UNIT_CHURN) };
    const units = await store.query<{ id: string }>(
      `SELECT DISTINCT unit_id AS id FROM unit_facts ORDER BY sipHash64(id) LIMIT ${2 * BATCH_UNITS}`,
    );
    const rescore = (batch: typeof units) => rescoreUnits(context, series, new Map(batch.map(({ id }) => [id, time])));
    // A batch of other units warms the threads up first.
    await rescore(units.slice(BATCH_UNITS));
    return () => rescore(units.slice(0, BATCH_UNITS));
  },

  async actions() {
    await ageWindows(WEEK >> 1);
    const [unit] = await store.query<Pick<Action, 'unit_id' | 'advertiser_id'>>(
      'SELECT unit_id, advertiser_id FROM units WHERE unit_id = {unitId:String}',
      { unitId },
    );
    const send = (new_value: number) =>
      callInputs[0].store(context, [{ ...unit, time, target: 'budget', action: 'change', new_value }], 'http', {});
    await send(100);
    return async () => {
      for (let index = 1; index <= LIVE_ACTIONS; index++) await send(100 + index);
    };
  },
};

const job = await JOBS[name]();
const start = performance.now();
const before = process.cpuUsage();
await job();
const seconds = (performance.now() - start) / 1000;
const { user, system } = process.cpuUsage(before);
const cost: JobCost = { seconds, cpuSeconds: (user + system) / 1e6, megabytes: process.resourceUsage().maxRSS / 1024 };
await store.close();
console.log(JSON.stringify(cost));
process.exit(0);
