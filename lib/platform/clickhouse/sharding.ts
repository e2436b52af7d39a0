/**
 * Runs the SQL of one node on several shards. A table with a shard key is NAME_local on every shard, and NAME is a
 * Distributed table over those. It lives on the first shard, as do all views and all other tables. Reads and inserts
 * go there. Schema changes and deletions are sent to each shard, since Distributed takes neither.
 */
import type { Engine, Statement } from './engine.ts';

export interface ShardLayout {
  /** The cluster's name in `remote_servers`. */
  cluster: string;
  /** Each shard's weight. Together they decide which shard holds a key. */
  weights: number[];
  /** The shard key of each sharded table. */
  keys: Map<string, string>;
}

export const LOCAL_SUFFIX = '_local';

export const SHARDED_SETTINGS = {
  // An insert returns only when every shard has its rows.
  distributed_foreground_insert: 1,
  // A copy within each shard would bypass both the shard key and the materialized views.
  parallel_distributed_insert_select: '0',
  // Rows that are missing from a result would look like advertisers that have left.
  skip_unavailable_shards: 0,
  fallback_to_stale_replicas_for_distributed_queries: 0,
} as const;

/** Each Distributed table has this comment, by which a later change to the shards is noticed. */
export const describeWeights = (weights: number[]): string => `Shard weights: ${weights.join(', ')}`;

const IN_SUBQUERY = /(?:GLOBAL )?((?:NOT )?\bIN\s+(?=[(\s]*(?:SELECT|WITH)\b|[a-z_]+\b(?!\()))/g;
const JOIN = /(?:GLOBAL )?\b((?:(?:LEFT|RIGHT|INNER|FULL|CROSS|OUTER|ALL|ANY|SEMI|ANTI|ASOF|ARRAY)\s+)*JOIN)\b/g;

/**
 * With GLOBAL, a subquery runs once, on the first shard, which sends the result to the others. The setting
 * `prefer_global_in_and_join` does that only for subqueries of sharded tables. Users' text is never part of `sql`.
 */
export const makeSubqueriesGlobal = (sql: string): string =>
  sql.replace(IN_SUBQUERY, 'GLOBAL $1').replace(JOIN, (_, join) => (join.includes('ARRAY') ? join : `GLOBAL ${join}`));

/** What to run on every shard, and what to run after that on the first. */
export interface Route {
  everyShard?: string;
  firstShard?: string;
}

const TABLE_STATEMENT =
  /^\s*(CREATE TABLE IF NOT EXISTS|DELETE FROM|(?:ALTER|CHECK|OPTIMIZE|TRUNCATE) TABLE|DROP TABLE IF EXISTS)\s+(\w+)(.*)$/s;

export function routeStatement(sql: string, { cluster, weights, keys }: ShardLayout): Route {
  const [, verb, table, rest] = TABLE_STATEMENT.exec(sql) ?? [];
  if (!verb) return { firstShard: makeSubqueriesGlobal(sql) };
  const isCreate = verb.startsWith('CREATE');
  if (!isCreate && /\bSELECT\b/.test(rest)) {
    throw new Error(`A mutation cannot have a subquery, since each shard and replica would run it for itself: ${sql}`);
  }
  const toLocal = (name: string): string => (keys.has(name) ? name + LOCAL_SUFFIX : name);
  const definition = rest.replace(/^ AS (\w+)/, (_, original) => ` AS ${toLocal(original)}`);
  const local = `${verb} ${toLocal(table)}${definition}`;
  if (!keys.has(table)) return { firstShard: local };

  if (isCreate) {
    const engine = `Distributed('${cluster}', currentDatabase(), ${toLocal(table)}, ${keys.get(table)})`;
    const comment = describeWeights(weights);
    return {
      everyShard: local,
      firstShard: `${verb} ${table} AS ${toLocal(table)} ENGINE = ${engine} COMMENT '${comment}'`,
    };
  }
  if (verb.startsWith('DROP') || /^\s*(ADD|MODIFY|DROP|RENAME) COLUMN/.test(rest)) {
    // A Distributed table has columns, but no sort key.
    return { everyShard: local, firstShard: sql.replace(/,\s*MODIFY ORDER BY.*/s, '') };
  }
  return { everyShard: local };
}

/** `checkShards` proves that every shard is up and is the one that it should be, before a change starts on any. */
export function withShards(shards: Engine[], layout: ShardLayout, checkShards: () => Promise<void>): Engine {
  const [first] = shards;
  async function sendToEveryShard(statement: Statement): Promise<Uint8Array> {
    await checkShards();
    const answers = shards.map((shard) => shard.send(statement));
    // After a failure the caller may try again, so no shard may still be at work.
    await Promise.allSettled(answers);
    return Buffer.concat(await Promise.all(answers));
  }
  return {
    async send(statement) {
      const { everyShard, firstShard } = routeStatement(statement.sql, layout);
      const answer = everyShard ? await sendToEveryShard({ ...statement, sql: everyShard }) : new Uint8Array();
      return firstShard ? first.send({ ...statement, sql: firstShard }) : answer;
    },
    stream: (statement) => first.stream({ ...statement, sql: makeSubqueriesGlobal(statement.sql) }),
    close: async () => void (await Promise.all(shards.map((shard) => shard.close()))),
  };
}
