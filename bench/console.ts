/** Times the console's routes on a store of a million units: `npx tsx bench/console.ts FOLDER`. It fills an empty folder. */
import { fastify } from 'fastify';
import { parseDay } from '../lib/base/day.ts';
import { callRoutes } from '../lib/calls/routes.ts';
import type { Store } from '../lib/platform/clickhouse/store.ts';
import { addApi } from '../lib/platform/http/api.ts';
import { openContext } from '../lib/platform/process/context.ts';
import { createLog } from '../lib/platform/process/log.ts';
import { createMetrics } from '../lib/platform/process/metrics.ts';

const DAY = parseDay('2026-03-01');
const UNITS = `(
  SELECT number, 'default' AS source, 'u' || toString(number) AS unit_id, 'a' || toString(number % 160000) AS advertiser_id,
    intHash32(number) % 1000 / 1000 AS chance, intHash64(number) % 1000000 / 100 AS spend
  FROM numbers(1000000))`;

/** A unit has one report a week. Reports are read in blocks of rows, so more of them would not make a page read more. */
async function fill(store: Store): Promise<void> {
  const statements = [
    ...[28, 21, 14, 7, 0].map(
      (
        ago,
      ) => `INSERT INTO reports (source, date, unit_id, advertiser_id, category, unit_name, advertiser_name, owner, cost)
        SELECT source, toDate(${DAY - ago}), unit_id, advertiser_id, 'Category ' || toString(number % 20),
          'Campaign ' || hex(intHash64(number)), 'Shop ' || toString(number % 160000), 'Owner ' || toString(number % 50), spend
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
    `INSERT INTO days (source, day, state) SELECT 'default', ${DAY} - number, 'closed' FROM numbers(29)`,
    `INSERT INTO scored_days (level, task, source, as_of, model) SELECT 'unit', 'churn', 'default', toDate(${DAY}), 'm'`,
  ];
  for (const sql of statements) await store.execute(sql);
}

const [data] = process.argv.slice(2);
// Without a folder, the generated units would land in the default store, among the user's own data.
if (!data) throw new Error('Name a folder for the store: npx tsx bench/console.ts FOLDER');
const context = await openContext({ data, env: {} });
if ((await context.store.query('SELECT 1 FROM reports LIMIT 1')).length === 0) await fill(context.store);
const http = fastify();
await addApi(http, { ...context, log: createLog('bench', 'error'), metrics: createMetrics(), wake() {} }, [callRoutes]);

const FILTERS = [
  '',
  'search=shop 1234',
  'search=c',
  'owner=Owner 7',
  'level=advertiser',
  'level=advertiser&search=shop 12',
];
const PATHS = [
  ...FILTERS.map((filter) => `at-risk?limit=25&${filter}`),
  'at-risk/choices',
  'inbox?state=open&limit=10',
  'inbox?state=open&limit=10&owner=Owner 7',
  'history/u4242',
];
for (const path of PATHS) {
  const times: number[] = [];
  while (times.length < 5) {
    const start = performance.now();
    const { statusCode, body } = await http.inject(`/v1/${path}`);
    if (statusCode !== 200) throw new Error(body);
    times.push(Math.round(performance.now() - start));
  }
  console.log(`${times.sort((a, b) => a - b)[2]} ms\t${path}`);
}
await context.store.close();
