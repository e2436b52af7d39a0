/** Builds a store at the DSPN paper's scale, with a champion. Its rows take minutes to make, so they are cached. */
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { packageFile } from '../lib/base/package.ts';
import type { ChurnModel } from '../lib/churn/model/model.ts';
import { defaultSettings } from '../lib/churn/model/settings.ts';
import { train } from '../lib/churn/training/jobs.ts';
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

/**
 * Simulating a million units would take an hour. So the units of a small market that are due a score on its last day
 * are copied under new ids, with all their versions and actions, and spread over advertisers.
 */
async function replicateUnits(store: Store, units: number): Promise<void> {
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

/** The model is trained again on the small market each time, so that it always comes from the current code. */
export async function prepareDailyStore(
  units: number,
  scratch: string,
): Promise<{ data: string; id: string; model: ChurnModel }> {
  const { reports, actions } = (await simulate(scratch, { advertisers: 600, days: 100 })).files;
  const paths = [reports.path, actions.path];
  const { card, model } = await withStore(join(scratch, 'small'), async (context) => {
    await importFiles(context, paths);
    const card = await train(context);
    return { card, model: await loadModel<ChurnModel>(context.store, card.id) };
  });

  const migrations = packageFile('infra/migrations');
  const tables = readdirSync(migrations).filter((name) => /reports|actions|units|scores/.test(name));
  const layout = createHash('sha256').update(tables.map((name) => readFileSync(join(migrations, name))).join());
  const data = join(CACHE, `daily-${units}-${layout.digest('hex').slice(0, 8)}`);
  if (!existsSync(data)) {
    rmSync(`${data}-unfinished`, { recursive: true, force: true });
    await withStore(`${data}-unfinished`, async (context) => {
      await importFiles(context, paths);
      await replicateUnits(context.store, units);
    });
    renameSync(`${data}-unfinished`, data);
  }
  await withStore(data, async (context) => {
    await saveModel(context.store, card, model);
    await promote(context, card.id);
  });
  return { data, id: card.id, model };
}
