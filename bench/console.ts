/**
 * Times the routes that each of the console's pages reads: `npx tsx bench/console.ts FOLDER [UNITS]`. It fills an empty
 * folder, by default with a million units.
 */

import { parseDay } from '../lib/base/day.ts';
import { ensureCallScores } from '../lib/calls/model/jobs.ts';
import { saveCallRun } from '../lib/calls/model/store.ts';
import { type Context, openContext } from '../lib/platform/process/context.ts';
import { timeRequests } from './api.ts';

const [data, size = '1000000'] = process.argv.slice(2);
const ADVERTISERS = Math.round(0.16 * Number(size));
const DAY = parseDay('2026-03-01');
const UNITS = `(
  SELECT number, 'default' AS source, 'u' || toString(number) AS unit_id, 'a' || toString(number % ${ADVERTISERS}) AS advertiser_id,
    intHash32(number) % 1000 / 1000 AS chance, intHash64(number) % 1000000 / 100 AS spend
  FROM numbers(${size}))`;

/** A unit has one report a week. Reports are read in blocks of rows, so more of them would not make a page read more. */
async function fill(context: Context): Promise<void> {
  const { store } = context;
  await store.execute(
    `INSERT INTO days (source, day, state) SELECT 'default', ${DAY} - number, 'closed' FROM numbers(29)`,
  );
  // The day is scored while it is empty, so that the routes take the generated scores as current.
  const run = await ensureCallScores(context, { source: 'default', day: DAY });
  await saveCallRun(store, { ...run, level: 'advertiser' });
  const statements = [
    ...[28, 21, 14, 7, 0].map(
      (
        ago,
      ) => `INSERT INTO reports (source, date, unit_id, advertiser_id, category, unit_name, advertiser_name, owner, cost)
        SELECT source, toDate(${DAY - ago}), unit_id, advertiser_id, 'Category ' || toString(number % 20),
          'Campaign ' || hex(intHash64(number)), 'Shop ' || toString(number % ${ADVERTISERS}), 'Owner ' || toString(number % 50), spend
        FROM ${UNITS}`,
    ),
    `INSERT INTO scores (as_of, source, unit_id, advertiser_id, churn_risk, still_spending, at_risk, spend_at_risk,
       window_cost, reasons, level, task, model)
     SELECT toDate(${DAY}), source, unit_id, advertiser_id, chance, number % 5 > 0, chance > 0.9, chance * spend, spend,
       ['cost per click up ' || toString(number % 90) || '% on its usual', 'budget cut by 40% in 10 days'], 'unit', 'churn', 'm'
     FROM ${UNITS}`,
    `INSERT INTO alerts (id, kind, time, source, level, unit_id, advertiser_id, body)
     SELECT 'churn:' || unit_id, 'churn', toDateTime(1772000000 + number), source, 'unit', unit_id, advertiser_id,
       toJSONString(map('unit_id', unit_id, 'message', repeat('words ', 120), 'owner', 'Owner ' || toString(number % 50)))
     FROM ${UNITS} WHERE chance > 0.9`,
    `INSERT INTO call_scores (source, as_of, run, advertiser_id, fall_risk, loss_at_risk, priority, worth_call, baseline, reasons)
     SELECT source, toDate(${DAY}), ${run.run}, advertiser_id, chance, chance * spend, chance * chance * spend, chance > 0.95, spend, '[]'
     FROM ${UNITS} WHERE number < ${ADVERTISERS}`,
    `INSERT INTO scored_days (level, task, source, as_of, model) SELECT 'unit', 'churn', 'default', toDate(${DAY}), 'm'`,
  ];
  for (const sql of statements) await store.execute(sql);
}

// Without a folder, the generated units would land in the default store, among the user's own data.
if (!data) throw new Error('Name a folder for the store: npx tsx bench/console.ts FOLDER');
const context = await openContext({ data, env: {} });
if ((await context.store.query('SELECT 1 FROM reports LIMIT 1')).length === 0) await fill(context);

const PATHS = [
  'status',
  'status/brief',
  ...['', 'owner=Owner 7', 'all=true', 'all=true&search=shop 1234'].map(
    (filter) => `calls?details=true&limit=25&${filter}`,
  ),
  'advertisers?search=shop 1234&limit=20',
  'at-risk/choices',
  'calls/effect',
  'inbox?state=open&order=largest&limit=10',
  'inbox?state=open&order=largest&limit=10&owner=Owner 7',
  'history/a4242?level=advertiser',
  'history/u4242',
  'advertisers/a4242/units?limit=10',
  'calls?id=a4242&all=true',
  'at-risk?advertiser_id=a4242&show=all&limit=1',
  'inbox?advertiser_id=a4242&limit=50',
  'coupons?advertiser_id=a4242&arm=treated',
  'coupons?limit=20',
  'health/data',
  'holds',
];
await timeRequests(context, async (time) => {
  for (const path of PATHS) await time(`GET ${path}`);
});
await context.store.close();
