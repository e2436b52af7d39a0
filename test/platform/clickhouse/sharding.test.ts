/** What sharding and replication do to a statement. test/cluster/clickhouse.test.ts runs the shards for real. */
import { expect, test } from 'vitest';
import { replicateStatement, withReplication } from '../../../lib/platform/clickhouse/replication.ts';
import { makeSubqueriesGlobal, routeStatement } from '../../../lib/platform/clickhouse/sharding.ts';
import { findLayoutChange } from '../../../lib/platform/clickhouse/topology.ts';

const layout = { cluster: 'ads', weights: [1, 1], keys: new Map([['big', 'cityHash64(id)']]) };

test.each([
  ['a NOT IN (SELECT 1) AND b IN ((WITH', 'a GLOBAL NOT IN (SELECT 1) AND b GLOBAL IN ((WITH'],
  ['a IN listed', 'a GLOBAL IN listed'],
  ['a LEFT ANY JOIN b JOIN c', 'a GLOBAL LEFT ANY JOIN b GLOBAL JOIN c'],
  ["a IN {ids:Array(String)} OR a IN ('x') OR a IN tuple(1)", undefined],
  ['a LEFT ARRAY JOIN b', undefined],
])('the subqueries of "%s" run once, even if it is rewritten twice', (sql, expected = sql) => {
  expect(makeSubqueriesGlobal(makeSubqueriesGlobal(sql))).toBe(expected);
});

test.each([
  ['DELETE FROM big WHERE x', { everyShard: 'DELETE FROM big_local WHERE x' }],
  ['DELETE FROM bigger WHERE x', { firstShard: 'DELETE FROM bigger WHERE x' }],
  [
    'ALTER TABLE big ADD COLUMN x UInt8, MODIFY ORDER BY (id, x)',
    {
      everyShard: 'ALTER TABLE big_local ADD COLUMN x UInt8, MODIFY ORDER BY (id, x)',
      firstShard: 'ALTER TABLE big ADD COLUMN x UInt8',
    },
  ],
])('"%s" goes where its table is', (sql, route) => {
  expect(routeStatement(sql, layout)).toEqual(route);
});

test('a mutation with a subquery is refused', () => {
  expect(() => routeStatement('DELETE FROM big WHERE id IN (SELECT id FROM small)', layout)).toThrow('subquery');
});

test.each([
  [{ big: '' }, [1, 1], 'made for one node'],
  [{ big: 'Shard weights: 1, 1', big_local: '' }, [1, 1, 1], 'made for other shards'],
  [{ big: 'Shard weights: 1, 1', big_local: '' }, [], 'its tables are sharded'],
])('the tables %j are refused on shards of weights %j', (tables, weights, reason) => {
  expect(findLayoutChange(tables, ['big'], weights)).toContain(reason);
});

test.each([
  ['Replicated', 'ReplicatedReplacingMergeTree'],
  ['Shared', 'ReplacingMergeTree'],
] as const)('in a %s database a table is a %s that keeps equal inserts', (database, engine) => {
  expect(replicateStatement('CREATE TABLE t (v UInt8) ENGINE = ReplacingMergeTree(v) ORDER BY v', database)).toBe(
    `CREATE TABLE t (v UInt8) ENGINE = ${engine}(v) ORDER BY v SETTINGS replicated_deduplication_window = 0`,
  );
});

test('dropping a partition does not wait for other replicas', () => {
  const drop = 'ALTER TABLE staged DROP PARTITION ID {id:String}';
  expect(replicateStatement(drop, 'Replicated')).toBe(`${drop} SETTINGS alter_sync = 1`);
});

test('a replica that is behind is asked again, and any other error is passed on', async () => {
  const errors = ['REPLICA_IS_NOT_IN_QUORUM', undefined, 'SYNTAX_ERROR', undefined];
  async function* stream() {
    const type = errors.shift();
    if (type) throw Object.assign(new Error(type), { type });
    yield* ['first', 'second'];
  }
  async function read() {
    const chunks = [];
    for await (const chunk of withReplication({ stream }, 'Replicated').stream({ sql: 'SELECT 1' })) chunks.push(chunk);
    return chunks;
  }
  expect(await read()).toEqual(['first', 'second']);
  await expect(read()).rejects.toThrow('SYNTAX_ERROR');
});
