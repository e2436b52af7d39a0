/**
 * Times the routes on a copy of a simulated store that has been trained and scored: `npx tsx bench/requests.ts STORE`.
 * Training, files and auctions have benchmarks of their own.
 */
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { formatDay } from '../lib/base/day.ts';
import { listClosedRanges } from '../lib/ingest/days/store.ts';
import type { Store } from '../lib/platform/clickhouse/store.ts';
import { openContext } from '../lib/platform/process/context.ts';
import { timeRequests } from './api.ts';

/** On each day, one in this many advertisers gets a coupon and enters the experiment on calls. */
const TRIAL_ODDS = 60;

/** The reports on coupons and on calls are slow only once there are past trials to measure. */
async function addTrials(store: Store): Promise<void> {
  const trials = `(
    SELECT DISTINCT source, advertiser_id, date, cityHash64(date, advertiser_id) AS lot FROM reports
    WHERE lot % ${TRIAL_ODDS} = 0)`;
  const isHeldOut = `intDiv(lot, ${TRIAL_ODDS}) % 5 = 0`;
  await store.execute(
    `INSERT INTO coupons (id, day, source, advertiser_id, amount, offer, arm, holdout_share, daily_spend, expected_spend, features)
     SELECT concat('coupon:', date, ':', advertiser_id), date, source, advertiser_id, if(${isHeldOut}, 0, 20), 20,
       if(${isHeldOut}, 'holdout', 'treated'), 0.2, 50, 500, map('size', lot % 7) FROM ${trials}`,
  );
  await store.execute(
    `INSERT INTO call_trials (source, advertiser_id, as_of, held_out, holdout_share, expected_spend)
     SELECT source, advertiser_id, date, ${isHeldOut}, 0.2, 500 FROM ${trials}`,
  );
}

const [original] = process.argv.slice(2);
if (!original) throw new Error('Name a store: npx tsx bench/requests.ts STORE');
const data = mkdtempSync(join(tmpdir(), 'adkeep-requests-'));
cpSync(original, data, { recursive: true, verbatimSymlinks: true });
const context = await openContext({ data, env: {} });
const { store } = context;
await addTrials(store);
const [{ last }] = await listClosedRanges(store);
const units = await store.query<{ unit_id: string; advertiser_id: string; cost: number; clicks: number }>(
  `SELECT unit_id, advertiser_id, cost, clicks FROM reports WHERE day = ${last} ORDER BY cost DESC LIMIT 1 BY unit_id LIMIT 10000`,
);
const [{ unit_id, advertiser_id }] = units;

const READS = [
  ...['status', 'status/brief', 'me', 'people', 'audit', 'files', 'holds', 'health/data', 'health/model', 'models'],
  ...['calls?details=true&limit=25', 'calls?all', 'calls.csv?all', 'calls/effect', 'contacts', 'alerts', 'inbox'],
  ...['at-risk', 'at-risk.csv', 'at-risk/choices', 'advertisers?search=shop 12', `advertisers/${advertiser_id}/units`],
  ...[`history/${advertiser_id}?level=advertiser`, `history/${unit_id}`, `scores/${unit_id}`, 'intents'],
  ...['coupons', 'coupons.csv', 'coupons/report', 'auction', 'auction/tests'],
];

await timeRequests(context, async (time) => {
  for (const path of READS) await time(`GET ${path}`);
  await time(`POST scores/${unit_id}/what-if`, { cpc: 0.9 });
  await time(`POST scores/${unit_id}/recommend`, {});
  await time('POST coupons/preview', { budget: 1000 });
  await time('POST coupons/programme', { budget: 1000 });
  await time('POST coupons/exclusions', { advertiser_id, excluded: true });
  await time('POST redemptions', [{ coupon_id: 'unknown' }]);
  await time('POST contacts', { advertiser_id, outcome: 'reached' });
  await time('POST people/ana/owners', { owners: ['Team North'] });
  const [model] = JSON.parse(await time('GET models?limit=1')).items;
  await time(`POST models/${model.id}/pin`);
  // The second day shows a process that has warmed up.
  for (const date of [last + 1, last + 2].map(formatDay)) {
    const pauses = units.map(({ unit_id }) => ({
      time: `${date}T12:00:00Z`,
      unit_id,
      target: 'unit',
      action: 'pause',
    }));
    const reports = units.map((unit) => ({ ...unit, date }));
    for (const batch of [pauses.slice(0, 1), pauses.slice(1, 101)]) await time('POST actions', batch);
    for (const batch of [reports.slice(0, 1), reports.slice(1)]) await time('POST reports', batch);
    await time(`POST days/${date}/close`);
  }
  await time(`POST days/${formatDay(last + 2)}/reopen`);
  await time(`DELETE advertisers/${advertiser_id}`);
});
await store.close();
rmSync(data, { recursive: true });
