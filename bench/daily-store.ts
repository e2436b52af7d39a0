/** Builds a store at the DSPN paper's scale, with both champions. Its rows take minutes to make, so they are cached. */
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { packageFile } from '../lib/base/package.ts';
import type { CallModel } from '../lib/calls/model/model.ts';
import { trainModels } from '../lib/calls/model/training-jobs.ts';
import type { ChurnModel } from '../lib/churn/model/model.ts';
import { defaultSettings } from '../lib/churn/model/settings.ts';
import { importFiles } from '../lib/ingest/imports/jobs.ts';
import type { Store } from '../lib/platform/clickhouse/store.ts';
import { type Context, openContext } from '../lib/platform/process/context.ts';
import { promote } from '../lib/registry/jobs.ts';
import { loadModel, saveModel } from '../lib/registry/store.ts';
import { simulate } from '../lib/simulator/jobs.ts';

const CACHE = process.env.ADKEEP_CACHE ?? packageFile('.cache');
const ADVERTISERS_PER_UNIT = 0.16;

export async function withStore<Result>(data: string, work: (context: Context) => Promise<Result>): Promise<Result> {
  const context = await openContext({ data, env: {} });
  return work(context).finally(() => context.store.close());
}

/** The simulated days. A longer history repeats them. */
const SIMULATED_DAYS = 100;
/** With a longer history, one unit has this many more actions, spread over the last 100 days. */
const BUSY_ACTIONS = 1_000_000;

/** Two units of different advertisers: the first is the busy one. */
export async function pickUnits(store: Store): Promise<string[]> {
  const sql = 'SELECT min(unit_id) AS id FROM unit_facts GROUP BY advertiser_id ORDER BY id LIMIT 2';
  return (await store.query<{ id: string }>(sql)).map(({ id }) => id);
}

/** Restates one of the last seven days of a fifth of the originals, on top of the simulator's own restatements. */
const RESTATE = `
  INSERT INTO copied SELECT * REPLACE (
    toDecimal64(cost * 1.1, 6) AS cost, reported_at + INTERVAL 1 SECOND AS reported_at)
  FROM (SELECT * FROM copied WHERE place % 5 = 0 AND day > (SELECT max(day) FROM copied) - 7
        ORDER BY cityHash64(unit_id, day), reported_at DESC LIMIT 1 BY unit_id)`;

/** Repeats the simulated days further back, until the history has this many. */
async function lengthenHistory(store: Store, table: string, days: number): Promise<void> {
  const [{ last }] = await store.query<{ last: number }>('SELECT max(day) AS last FROM copied');
  for (let shift = SIMULATED_DAYS; shift < days; shift += SIMULATED_DAYS) {
    const moved =
      table === 'reports'
        ? `date - ${shift} AS date`
        : `time - INTERVAL ${shift} DAY AS time, if(event_id = '', '', event_id || '-${shift}') AS event_id`;
    await store.execute(`
      INSERT INTO copied SELECT * REPLACE (day - ${shift} AS day, ${moved})
      FROM (SELECT * FROM copied WHERE day > ${last - Math.min(SIMULATED_DAYS, days - shift)})`);
  }
}

async function addBusyUnit(store: Store): Promise<void> {
  const [unitId] = await pickUnits(store);
  await store.execute(
    `INSERT INTO actions (source, time, day, unit_id, advertiser_id, target, target_id, action, new_value, delivery, arrival)
     WITH (SELECT max(day) FROM reports) - number % ${SIMULATED_DAYS} AS past
     SELECT source, toDateTime64(past * 86400 + number / 100, 3, 'UTC'), past, unit_id, advertiser_id,
       'tag', 'bot-' || toString(number % 20), 'change', 1, 1, number
     FROM numbers(${BUSY_ACTIONS}) AS counter, units WHERE unit_id = {unitId:String}`,
    { unitId },
  );
}

/**
 * Simulating a million units would take an hour. So the units of a small market that are due a score on its last day
 * are copied under new ids, with all their versions and actions, and spread over advertisers.
 */
async function replicateUnits(store: Store, units: number, days: number): Promise<void> {
  const { window, epsilon } = defaultSettings();
  await store.execute(`
    CREATE TABLE originals ENGINE = Memory AS
    SELECT unit_id AS original, row_number() OVER (ORDER BY unit_id) - 1 AS place, count() OVER () AS size
    FROM (SELECT unit_id, max(cost) AS daily FROM reports
          WHERE day > (SELECT max(day) FROM reports) - ${window} GROUP BY unit_id, day)
    GROUP BY unit_id HAVING sum(daily) > ${epsilon}`);
  const [{ size }] = await store.query<{ size: number }>('SELECT size FROM originals LIMIT 1');
  await store.execute('TRUNCATE TABLE unit_facts');
  for (const table of ['reports', 'actions']) {
    await store.execute(`CREATE TABLE copied ENGINE = Memory AS
      SELECT * EXCEPT (bucket, content) FROM ${table} JOIN originals ON unit_id = original`);
    if (table === 'reports') await store.execute(RESTATE);
    await lengthenHistory(store, table, days);
    await store.execute(`TRUNCATE TABLE ${table}`);
    await store.execute(`SYSTEM STOP MERGES ${table}`);
    await store.execute(`
      INSERT INTO ${table} (* EXCEPT (bucket, content))
      SELECT copied.* EXCEPT (original, place, size) REPLACE (
        if(number = 0, original, original || '-' || toString(number)) AS unit_id,
        'a' || toString(floor((number * size + place) * ${ADVERTISERS_PER_UNIT})) AS advertiser_id)
      FROM numbers(${Math.ceil(units / size)}) AS copies, copied WHERE number * size + place < ${units}
      SETTINGS min_insert_block_size_rows = 3000000, min_insert_block_size_bytes = 1000000000`);
    await store.execute('DROP TABLE copied');
    if (table === 'actions' && days > SIMULATED_DAYS) await addBusyUnit(store);
    // A store that has grown day by day has long since merged its parts.
    await store.execute(`SYSTEM START MERGES ${table}`);
    while ((await store.query(`SELECT 1 FROM system.parts WHERE table = '${table}' AND active`)).length > 1) {
      const isMerging = (await store.query('SELECT 1 FROM system.merges')).length > 0;
      await (isMerging ? sleep(500) : store.execute(`OPTIMIZE TABLE ${table} FINAL`));
    }
  }
  await store.execute('OPTIMIZE TABLE unit_facts FINAL');
  await store.execute('DROP TABLE originals');
}

export interface SmallMarket {
  paths: string[];
  model: ChurnModel;
  callModel: CallModel;
  /** Saves and promotes its champions in another store. */
  copyChampions(context: Context): Promise<void>;
}

/** The models are trained again on the small market each time, so that they always come from the current code. */
export async function prepareSmallMarket(scratch: string): Promise<SmallMarket> {
  const { reports, actions } = (await simulate(scratch, { advertisers: 600, days: SIMULATED_DAYS })).files;
  const paths = [reports.path, actions.path];
  return withStore(join(scratch, 'small'), async (small) => {
    await importFiles(small, paths);
    const { calls, ...card } = await trainModels(small, {});
    if (!calls.model) throw new Error(`The call list has no model: ${calls.too_little}`);
    const callCard = calls.model;
    const model = await loadModel<ChurnModel>(small.store, card.id);
    const callModel = await loadModel<CallModel>(small.store, callCard.id);
    async function copyChampions(context: Context): Promise<void> {
      await saveModel(context.store, card, model);
      await saveModel(context.store, callCard, callModel);
      await promote(context, card.id);
      await promote(context, callCard.id);
    }
    return { paths, model, callModel, copyChampions };
  });
}

/** Returns the folder of a store with this many units and days. */
export async function prepareDailyStore(market: SmallMarket, units: number, days = SIMULATED_DAYS): Promise<string> {
  const migrations = packageFile('infra/migrations');
  const tables = readdirSync(migrations).filter((name) => /reports|actions|units|scores|windows/.test(name));
  const inputs = [...tables.map((name) => join(migrations, name)), ...market.paths];
  const layout = createHash('sha256').update(inputs.map((path) => readFileSync(path)).join());
  const data = join(CACHE, `daily-${units}-${days}-${layout.digest('hex').slice(0, 8)}`);
  if (!existsSync(data)) {
    rmSync(`${data}-unfinished`, { recursive: true, force: true });
    await withStore(`${data}-unfinished`, async (context) => {
      await importFiles(context, market.paths);
      await replicateUnits(context.store, units, days);
    });
    renameSync(`${data}-unfinished`, data);
  }
  await withStore(data, market.copyChampions);
  return data;
}
