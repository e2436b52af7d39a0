/** A store at the DSPN paper's scale, with a model in use. Its rows take minutes to make, so they are kept. */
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
import { openPorts, type Ports } from '../lib/platform/process/context.ts';
import { promote } from '../lib/registry/jobs.ts';
import { putModel, readModel } from '../lib/registry/store.ts';
import { simulate } from '../lib/simulator/jobs.ts';

const CACHE = process.env.ADKEEP_CACHE ?? packageFile('.cache');
const ADVERTISERS_A_UNIT = 0.16;

export async function inStore<Result>(data: string, work: (ports: Ports) => Promise<Result>): Promise<Result> {
  const ports = await openPorts({ data, env: {} });
  return work(ports).finally(() => ports.store.close());
}

/**
 * Simulating a million units would take an hour. So the units of a small market that are due a score on its last day
 * are copied under new ids, with all their versions and actions, and dealt out to advertisers.
 */
async function multiply(store: Store, units: number): Promise<void> {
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
        'a' || toString(floor((number * size + place) * ${ADVERTISERS_A_UNIT})) AS advertiser_id)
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

/** The model is trained afresh on the small market, so that it is always today's. */
export async function dailyStore(
  units: number,
  scratch: string,
): Promise<{ data: string; id: string; model: ChurnModel }> {
  const { reports, actions } = (await simulate(scratch, { advertisers: 600, days: 100 })).files;
  const paths = [reports.path, actions.path];
  const { card, model } = await inStore(join(scratch, 'small'), async (ports) => {
    await importFiles(ports, paths);
    const card = await train(ports);
    return { card, model: await readModel(ports.store, card.id) };
  });

  const migrations = packageFile('infra/migrations');
  const tables = readdirSync(migrations).filter((name) => /reports|actions|units|scores/.test(name));
  const layout = createHash('sha256').update(tables.map((name) => readFileSync(join(migrations, name))).join());
  const data = join(CACHE, `daily-${units}-${layout.digest('hex').slice(0, 8)}`);
  if (!existsSync(data)) {
    rmSync(`${data}-unfinished`, { recursive: true, force: true });
    await inStore(`${data}-unfinished`, async (ports) => {
      await importFiles(ports, paths);
      await multiply(ports.store, units);
    });
    renameSync(`${data}-unfinished`, data);
  }
  await inStore(data, async (ports) => {
    await putModel(ports.store, card, model);
    await promote(ports, card.id);
  });
  return { data, id: card.id, model };
}
