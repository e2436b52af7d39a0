/**
 * Starts ClickHouse on loopback, as one node or as several shards with ZooKeeper. Each node is clickhouse-local with
 * the server's own HTTP and TCP handlers, users and grants. It cannot write to replicated tables.
 */
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { packageFile } from '../../lib/base/package.ts';
import { cache, freePort, JVM_FLAGS, type Server, startServer } from './index.ts';

/** How to reach the nodes. The users `admin`, `adkeep` and `reader` share the password. */
export interface ClickHouseAddress {
  ports: number[];
  password: string;
}

export interface ClickHouse extends ClickHouseAddress {
  nodes: Server[];
  kill(): Promise<unknown>;
}

/** It is most of a day away from UTC, so a statement that forgets to name its zone gets the wrong date. */
const TIME_ZONE = 'Pacific/Chatham';
const CLUSTER_NAME = 'ads';

/** The last statement keeps the process alive. */
const STARTUP_SQL = `SYSTEM START LISTEN TCP; SYSTEM START LISTEN HTTP;
  SELECT sleep(1) FROM numbers(86400) SETTINGS max_block_size = 1 FORMAT Null`;

/** The grants come from the manual, so that the tests prove it. They are widened to every database named adkeep*. */
async function readDocumentedGrants(isSharded: boolean): Promise<string[]> {
  const page = await readFile(packageFile('docs/how-to/set-up-clickhouse.md'), 'utf8');
  const text = isSharded ? page : page.split('\n## Shard')[0];
  return Array.from(text.matchAll(/^(GRANT .*) TO adkeep;$/gm), ([, grant]) => grant.replace('adkeep.*', 'adkeep*.*'));
}

async function startZooKeeper(folder: string, port: number): Promise<Server> {
  const config = join(folder, 'zoo.cfg');
  const lines = [`dataDir=${join(folder, 'zookeeper')}`, `clientPort=${port}`, 'clientPortAddress=127.0.0.1'];
  await writeFile(config, [...lines, 'admin.enableServer=false', 'maxSessionTimeout=120000'].join('\n'));
  const main = 'org.apache.zookeeper.server.ZooKeeperServerMain';
  return startServer(
    ['java', ...JVM_FLAGS, '-Xmx128m', '-cp', join(cache, 'zookeeper/*'), main, config],
    /ContainerManager/,
  );
}

async function findLibrary(): Promise<string> {
  const [platform] = await readdir(packageFile('node_modules/@chdb'));
  return packageFile(`node_modules/@chdb/${platform}/libchdb.so`);
}

/** An array repeats its element. */
function toXml(name: string, value: unknown): string {
  if (Array.isArray(value)) return value.map((item) => toXml(name, item)).join('');
  const children = typeof value === 'object' && Object.entries(value as object).map((child) => toXml(...child));
  return `<${name}>${children ? children.join('') : value}</${name}>`;
}

async function startNode(folder: string, httpPort: number, tcpPort: number, config: object): Promise<Server> {
  await mkdir(folder, { recursive: true });
  const configFile = join(folder, 'config.xml');
  await writeFile(configFile, toXml('clickhouse', { ...config, users_config: configFile }));
  const options = { 'config-file': configFile, path: folder, http_port: httpPort, tcp_port: tcpPort };
  const args = Object.entries({ ...options, listen_host: '127.0.0.1', query: STARTUP_SQL });
  const command = [join(cache, 'clickhouse-local'), await findLibrary(), ...args.map((pair) => `--${pair.join('=')}`)];
  const answersPing = () => fetch(`http://127.0.0.1:${httpPort}/ping`).then(Boolean, () => false);
  return startServer(command, answersPing, { TZ: TIME_ZONE });
}

/** The tests' default is one node, and three shards if ADKEEP_TEST_CLICKHOUSE is `sharded`. */
const DEFAULT_SHARDS = process.env.ADKEEP_TEST_CLICKHOUSE === 'sharded' ? 3 : 1;

export async function startClickHouse(folder: string, shards = DEFAULT_SHARDS): Promise<ClickHouse> {
  const freePorts = (): Promise<number[]> => Promise.all(Array.from({ length: shards }, freePort));
  const [ports, tcpPorts, keeperPort] = await Promise.all([freePorts(), freePorts(), freePort()]);
  const password = randomBytes(12).toString('hex');
  const host = '127.0.0.1';
  const user = { password, networks: { ip: host }, profile: 'default', quota: 'default' };
  const isSharded = shards > 1;
  const shard = tcpPorts.map((port) => ({ replica: { host, port, user: 'adkeep', password } }));
  const config = {
    timezone: TIME_ZONE,
    profiles: { default: { max_threads: 2 } },
    quotas: { default: '' },
    users: {
      // clickhouse-local runs its own statements as this user, without a password.
      default: { ...user, password: '', grants: { query: 'GRANT SYSTEM LISTEN ON *.*' } },
      admin: user,
      reader: { ...user, grants: { query: 'GRANT SELECT ON adkeep*.*' } },
      adkeep: { ...user, grants: { query: await readDocumentedGrants(isSharded) } },
    },
    access_control_improvements: { select_from_system_db_requires_grant: true },
    ...(isSharded && {
      remote_servers: { [CLUSTER_NAME]: { shard } },
      zookeeper: { node: { host, port: keeperPort } },
      keeper_map_path_prefix: '/keeper_map',
    }),
  };

  await mkdir(folder, { recursive: true });
  const starting = ports.map((port, index) => startNode(join(folder, `node-${index}`), port, tcpPorts[index], config));
  const results = await Promise.allSettled(isSharded ? [...starting, startZooKeeper(folder, keeperPort)] : starting);
  const servers = results.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []));
  const kill = () => Promise.all(servers.map((server) => server.kill()));
  const failure = results.find((result) => result.status === 'rejected');
  if (failure) throw await kill().then(() => failure.reason);
  return { ports, password, nodes: servers.slice(0, shards), kill };
}

/** Runs a statement on every node, with all rights. It is synchronous, so that a test can call it while it is defined. */
export function runAsAdmin({ ports, password }: ClickHouseAddress, sql: string): string[] {
  const args = ['--silent', '--fail-with-body', '--noproxy', '*', '--user', `admin:${password}`, '--data-binary', sql];
  return ports.map((port) => execFileSync('curl', [...args, `http://127.0.0.1:${port}`], { encoding: 'utf8' }));
}

/** Creates a database whose name starts with adkeep, unless it exists, and returns the settings that point at it. */
export function createDatabase(address: ClickHouseAddress, name = 'adkeep', user = 'adkeep'): Record<string, string> {
  runAsAdmin(address, `CREATE DATABASE IF NOT EXISTS ${name} ENGINE = Atomic`);
  const [first, ...others] = address.ports;
  return {
    ADKEEP_CLICKHOUSE_URL: `http://${user}:${address.password}@127.0.0.1:${first}/${name}`,
    ...(others.length > 0 && {
      ADKEEP_CLICKHOUSE_CLUSTER: CLUSTER_NAME,
      ADKEEP_CLICKHOUSE_SHARDS: others.map((port) => `http://127.0.0.1:${port}`).join(),
    }),
  };
}
