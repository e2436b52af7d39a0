/** Finds out how the user's servers are laid out, and builds the engine that makes them behave as one node. */
import { UserError } from '../../base/errors.ts';
import { createClaimTables, withClaims } from './claims.ts';
import type { Engine, Params } from './engine.ts';
import { listShardKeys } from './migrate.ts';
import { REPLICATION_SETTINGS, type Replication, withReplication } from './replication.ts';
import { openServer } from './server.ts';
import { describeWeights, LOCAL_SUFFIX, SHARDED_SETTINGS, withShards } from './sharding.ts';

export interface ServerSettings {
  clickhouseUrl: string;
  clickhouseCluster?: string;
  /** The addresses of the shards after the first, separated by commas. */
  clickhouseShards?: string;
}

export interface Topology {
  engine: Engine;
  /** The URL of each shard, with the user, the password and the database. */
  urls: string[];
  version: string;
  database: string;
  replication?: Replication;
}

const MIN_VERSION = '25.8';

interface ServerInfo {
  version: string;
  database: string;
  uuid: string;
  /** The database's engine. On Cloud it is `Shared`, even for an older service's Replicated database. */
  kind: string;
  /** The comment of each table. */
  tables: Record<string, string>;
}

const SERVER_INFO_SQL = `SELECT version() AS version, name AS database, uuid,
  if(getSetting('cloud_mode'), 'Shared', engine) AS kind,
  (SELECT mapFromArrays(groupArray(name), groupArray(comment)) FROM system.tables WHERE database = currentDatabase()) AS tables
  FROM system.databases WHERE name = currentDatabase()`;

interface ClusterInfo {
  weights: number[];
  replicas: number;
  /** The number of the shard that answered, counted from 1, or 0 if it is not in the cluster. */
  shard: number;
}

const CLUSTER_INFO_SQL = `SELECT groupArrayIf(shard_weight, replica_num = 1) AS weights, max(replica_num) AS replicas,
  maxIf(shard_num, is_local = 1) AS shard FROM system.clusters WHERE cluster = {cluster:String}`;

const refuse = (url: string, reason: string): UserError =>
  new UserError('conflict', `Cannot use ClickHouse at ${new URL(url).origin}: ${reason}`);

/** Asks one question on a connection of its own, since the settings of the lasting ones depend on the answer. */
async function askServer<Row>(url: string, sql: string, params?: Params): Promise<Row> {
  const engine = openServer(url);
  try {
    return JSON.parse(Buffer.from(await engine.send({ sql, params, format: 'JSONEachRow' })).toString());
  } catch (error) {
    throw refuse(url, (error as Error).message.trim() || String((error as NodeJS.ErrnoException).code));
  } finally {
    await engine.close();
  }
}

function listShardUrls({ clickhouseUrl, clickhouseShards }: ServerSettings): string[] {
  const { username, password, pathname, search } = new URL(clickhouseUrl);
  const toUrl = (address: string): string =>
    Object.assign(new URL(address), { username, password, pathname, search }).href;
  return [clickhouseUrl, ...(clickhouseShards?.split(',').map(toUrl) ?? [])];
}

/** Returns the cluster as the shard at `index` sees it, or throws if that is not the shard which the settings name. */
async function checkShard(urls: string[], index: number, cluster: string): Promise<ClusterInfo> {
  const url = urls[index];
  const info = await askServer<ClusterInfo>(url, CLUSTER_INFO_SQL, { cluster });
  if (info.shard === 0) throw refuse(url, `it is not part of a cluster named ${cluster}. See system.clusters.`);
  if (info.shard !== index + 1 || info.weights.length !== urls.length) {
    const found = `it is shard ${info.shard} of ${info.weights.length}, and the settings make it ${index + 1} of ${urls.length}`;
    throw refuse(
      url,
      `${found}. ADKEEP_CLICKHOUSE_URL names the first, and ADKEEP_CLICKHOUSE_SHARDS the rest, in order.`,
    );
  }
  return info;
}

/** Rows are never moved, so tables must be used with the shards that they were made for. `weights` is empty for one node. */
export function findLayoutChange(
  tables: Record<string, string>,
  sharded: string[],
  weights: number[],
): string | undefined {
  if (weights.length === 0) {
    if (!sharded.some((name) => name + LOCAL_SUFFIX in tables)) return undefined;
    return 'its tables are sharded. Set ADKEEP_CLICKHOUSE_CLUSTER and ADKEEP_CLICKHOUSE_SHARDS.';
  }
  const changed = sharded.find((name) => name in tables && tables[name] !== describeWeights(weights));
  if (!changed) return undefined;
  const madeFor = tables[changed] ? `other shards (${tables[changed]})` : 'one node';
  return `its tables were made for ${madeFor}. To change the shards, copy the rows into a new database.`;
}

export async function openTopology(settings: ServerSettings): Promise<Topology> {
  const { clickhouseUrl: url, clickhouseCluster: cluster } = settings;
  const urls = listShardUrls(settings);
  const { version, database, uuid, kind, tables } = await askServer<ServerInfo>(url, SERVER_INFO_SQL);
  if (version.localeCompare(MIN_VERSION, 'en', { numeric: true }) < 0) {
    throw refuse(url, `it is version ${version}, and adkeep needs ${MIN_VERSION} or later`);
  }
  const replication = kind === 'Replicated' || kind === 'Shared' ? kind : undefined;
  const { weights, replicas } = cluster ? await checkShard(urls, 0, cluster) : { weights: [], replicas: 1 };
  if (replicas > 1 && !replication)
    throw refuse(url, `its shards have replicas, so ${database} must be a Replicated database.`);
  const keys = listShardKeys();
  const layoutChange = findLayoutChange(tables, [...keys.keys()], weights);
  if (layoutChange) throw refuse(url, layoutChange);

  const shards = urls.map((shardUrl) => {
    const server = openServer(shardUrl, {
      ...(cluster && SHARDED_SETTINGS),
      ...(replication && REPLICATION_SETTINGS[replication]),
    });
    return replication ? withReplication(server, replication) : server;
  });
  const topology = { urls, version, database, replication } as const;
  if (!cluster && !replication) return { ...topology, engine: shards[0] };

  const checkShards = async (name: string) =>
    void (await Promise.all(urls.map((_, index) => checkShard(urls, index, name))));
  const engine = cluster ? withShards(shards, { cluster, weights, keys }, () => checkShards(cluster)) : shards[0];
  if (!('claims' in tables)) {
    await createClaimTables(engine, `/adkeep/${uuid}`).catch(async (error: Error) => {
      await engine.close();
      throw refuse(url, `a cluster needs Keeper and keeper_map_path_prefix. ${error.message}`);
    });
  }
  return { ...topology, engine: withClaims(engine) };
}
