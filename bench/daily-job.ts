/** Runs one job of the daily benchmark on a store, in a process of its own, and prints what it took as JSON. */
import { pino } from 'pino';
import { formatDay } from '../lib/base/day.ts';
import { callInputs } from '../lib/calls/jobs.ts';
import { shareCallPass } from '../lib/calls/model/jobs.ts';
import { foldActions, scoreDay } from '../lib/churn/scoring/jobs.ts';
import { rescoreUnits } from '../lib/churn/scoring/live-jobs.ts';
import { loadActiveScorer } from '../lib/churn/scoring/scorer-store.ts';
import { UNIT_CHURN } from '../lib/churn/training/card.ts';
import { discardFolds } from '../lib/churn/windows/fold-store.ts';
import { listClosedRanges } from '../lib/ingest/days/store.ts';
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

/** Each prepares its job, which is not timed, and returns it. */
const JOBS: Record<string, () => Promise<() => Promise<unknown>>> = {
  units: async () => () => scoreDay(context, { source, day }),

  async both() {
    await store.execute('TRUNCATE TABLE call_days');
    return async () => {
      await scoreDay(context, { source, day, sharedPass: shareCallPass(context) });
      await foldActions(context, { source, day });
      if ((await store.query('SELECT 1 FROM call_days')).length === 0) throw new Error('No call list was made.');
    };
  },

  async fold() {
    await discardFolds(store);
    return () => foldActions(context, { source, day });
  },

  async batch() {
    const series = { source, lastClosed: day, scorer: await loadActiveScorer(context, UNIT_CHURN) };
    const units = await store.query<{ id: string }>(
      `SELECT DISTINCT unit_id AS id FROM unit_facts ORDER BY sipHash64(id) LIMIT ${BATCH_UNITS}`,
    );
    return () => rescoreUnits(context, series, new Map(units.map(({ id }) => [id, time])));
  },

  async actions() {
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
