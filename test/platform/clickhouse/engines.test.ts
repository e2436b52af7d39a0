import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { decideOnce, listDecisions, readDecision } from '../../../lib/platform/clickhouse/decisions.ts';
import { migrate } from '../../../lib/platform/clickhouse/migrate.ts';
import { nativeEncoder } from '../../../lib/platform/clickhouse/native-encoder.ts';
import {
  array,
  date,
  double,
  long,
  map,
  money,
  nullable,
  rowEncoder,
  text,
  time,
} from '../../../lib/platform/clickhouse/row-binary.ts';
import { openStore, type Store } from '../../../lib/platform/clickhouse/store.ts';
import { executeAsAdmin, temporaryContext } from '../../support/context.ts';

const context = temporaryContext({ share: true });
const migrateByStatement = () => migrate(context.store, { acceptsScripts: false });
const addressFile = () => join(context.settings.data, 'address');
const AWKWARD = [
  "it's",
  'a\\',
  '\\N',
  'tab\tline\nend\r',
  'nul\0',
  "'); DROP TABLE x; --",
  '{x:String}',
  '日本語 🙂',
  '',
];

describe.each(['embedded', 'server'])('the %s engine', (engine) => {
  let store: Store;
  beforeAll(async () => {
    const clickhouseUrl = readFileSync(addressFile(), 'utf8');
    store = engine === 'server' ? await openStore({ data: '', clickhouseUrl }) : context.store;
  });
  afterAll(() => (engine === 'server' ? store.close() : undefined));

  test('keeps any text in a parameter as text', async () => {
    for (const one of AWKWARD) {
      const rows = await store.query('SELECT {one:String} AS one, {many:Array(String)} AS many', {
        one,
        many: AWKWARD,
      });
      expect(rows).toEqual([{ one, many: AWKWARD }]);
    }
  });

  test('keeps the parameters of concurrent queries apart, and never reuses an old one', async () => {
    const numbers = Array.from({ length: 40 }, (_, index) => index);
    const results = await Promise.all(numbers.map((n) => store.query('SELECT {n:UInt8} AS n', { n })));
    expect(results).toEqual(numbers.map((n) => [{ n }]));
    await expect(store.query('SELECT {n:UInt8}')).rejects.toThrow('No value for {n}');
  });

  test('streams whole rows, lets a write in meanwhile, and reports a failure half way', async () => {
    let count = 0;
    for await (const rows of store.stream<{ s: string }>("SELECT 'é🙂' AS s FROM numbers(150000)")) {
      if (count === 0) await decideOnce(store, 'meanwhile', 1);
      count += rows.filter(({ s }) => s === 'é🙂').length;
    }
    expect(count).toBe(150_000);
    const failing = async (rows: number) => {
      for await (const _ of store.stream(`SELECT throwIf(number = ${rows}) FROM numbers(300000)`));
    };
    await expect(failing(0)).rejects.toThrow('throwIf');
    await expect(failing(200_000)).rejects.toThrow();
  });

  test('reads back what the binary encoder wrote, with money exact', async () => {
    await store.execute(`CREATE OR REPLACE TABLE sample (s String, m Decimal(18, 6), d Date, t DateTime64(3, 'UTC'),
      n Nullable(Float64), a Array(Int64), w Map(String, Float64)) ENGINE = Memory`);
    const columns = { s: text, m: money, d: date, t: time, n: nullable(double), a: array(long), w: map(double) };
    const amounts = ['33.3', '-1.005', '0.000001', '987654321098.77', '-4000000000.1'];
    const rows = [...AWKWARD, 'x'.repeat(20_000)].map((s, index) => ({
      s,
      m: amounts[index % amounts.length],
      d: '2026-03-01',
      t: '2026-03-01T10:00:00.123Z',
      n: index % 2 ? null : 0.1,
      a: [-1, 2 ** 53 - 1, -(2 ** 40) - 3],
      w: { roi: 0.9 },
    }));
    await store.insert('sample', rowEncoder<(typeof rows)[0]>(columns)(rows, { m: (row) => Number(row.m) }));
    expect(await store.query('SELECT * REPLACE toString(m) AS m FROM sample')).toEqual(rows);
  });

  test('reads back what the Native encoder wrote, twice over, in the types of the table', async () => {
    await store.execute(`CREATE OR REPLACE TABLE sample (s LowCardinality(String), m Decimal(18, 6), d Date,
      t DateTime64(3, 'UTC'), n UInt64, w Map(LowCardinality(String), Float64),
      o Nullable(Float64), l Array(String)) ENGINE = Memory`);
    const composites = { w: 'numberMap', o: 'optionalNumber', l: 'textList' } as const;
    const encode = nativeEncoder({ s: text, m: money, d: date, t: time, n: long, ...composites });
    const rows = [...AWKWARD, 'x'.repeat(20_000)].map((s, index) => ({
      s,
      m: -33.3,
      d: '2026-03-01',
      t: '2026-03-01T10:00:00.123Z',
      n: 2 ** 53 - 1 - index,
      w: index % 2 ? {} : { roi: index, [s]: 0.9 },
      o: index % 3 ? index - 1 : null,
      l: index % 3 ? [s, ''] : [],
    }));
    for (const part of [rows.slice(2), [], rows.slice(0, 2)]) await store.insert('sample', encode(part));
    expect(await store.query('SELECT * FROM sample ORDER BY n DESC')).toEqual(rows);
  });

  test('inserts a large body, whose rows with equal keys count once although they are kept', async () => {
    await store.execute('CREATE OR REPLACE TABLE sample (s String) ENGINE = ReplacingMergeTree ORDER BY s');
    const rows = rowEncoder({ s: text })(Array(2).fill({ s: 'x'.repeat(2 ** 20) }));
    await store.insert('sample', { ...rows, keepsDuplicates: true });
    expect(await store.query('SELECT length(s) AS size FROM sample FINAL')).toEqual([{ size: 2 ** 20 }]);
    await store.execute('DROP TABLE sample');
  });

  test('gives every racer the same decision', async () => {
    for (const key of ['plan/1', 'plan/2', 'plan/3']) {
      const outcomes = await Promise.all([1, 2, 3, 4].map((racer) => decideOnce(store, key, { racer })));
      expect(outcomes).toEqual(Array(4).fill(await readDecision(store, key)));
    }
    expect(await store.query('SELECT count() AS rows FROM decisions')).toEqual([{ rows: 3 }]);
    expect(await listDecisions(store, 'plan/')).toHaveLength(3);
  });
});

test('the proxy refuses a wrong password, and only its owner can read the right one', async () => {
  const url = new URL(readFileSync(addressFile(), 'utf8'));
  url.password = 'wrong';
  await expect(openStore({ data: '', clickhouseUrl: url.href })).rejects.toThrow('Wrong password');
  expect(statSync(addressFile()).mode & 0o777).toBe(0o600);
});

test('every table but those that stage a file syncs its inserts to disk', async () => {
  const tables = await context.store.query<{ engine_full: string }>(
    "SELECT engine_full FROM system.tables WHERE database = currentDatabase() AND NOT startsWith(name, 'staged_') AND engine LIKE '%MergeTree'",
  );
  expect(tables.length).toBeGreaterThan(1);
  for (const { engine_full } of tables) expect(engine_full).toContain('fsync_after_insert = 1');
});

test('migrations can run again, and twice at once, but not on a newer store', async () => {
  await decideOnce(context.store, 'kept', true);
  await executeAsAdmin(context, 'TRUNCATE TABLE migrations');
  await Promise.all([migrateByStatement(), migrateByStatement()]);
  expect(await readDecision(context.store, 'kept')).toBe(true);
  await context.store.insert('migrations', [{ name: '999-future.sql' }]);
  await expect(migrateByStatement()).rejects.toThrow('A newer adkeep');
  await context.store.execute("DELETE FROM migrations WHERE name = '999-future.sql'");
});
