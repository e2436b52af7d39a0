/** Proves, on the user's own servers, each guarantee that the rest of adkeep relies on. It changes none of their data. */
import { randomUUID } from 'node:crypto';
import { range, uniq } from 'es-toolkit';
import { UserError } from '../../base/errors.ts';
import { decideOnce } from './decisions.ts';
import { migrate } from './migrate.ts';
import { openServer } from './server.ts';
import { createStore, type Store } from './store.ts';
import { openTopology, type ServerSettings, type Topology } from './topology.ts';

export interface ServerCheck {
  version: string;
  shards: number;
  replicated: boolean;
  /** What was proved, in order. */
  passed: string[];
}

const GRANTS = ['SELECT', 'INSERT', 'ALTER TABLE', 'CREATE TABLE', 'CREATE VIEW', 'DROP TABLE', 'DROP VIEW', 'CHECK'];

/** Statements that run at the same time each take a connection, which a load balancer may give to any of its nodes. */
const CONNECTIONS = 12;
const ROUNDS = 3;

/** Consecutive numbers, as the shard key, reach every shard. */
const PROBE_ROWS = 1000;

const PROBES_SQL = `CREATE TABLE IF NOT EXISTS probes (id String, number UInt32, day Date)
  ENGINE = MergeTree ORDER BY id TTL day + INTERVAL 2 DAY`;

const onEveryConnection = <Result>(work: (index: number) => Promise<Result>): Promise<Result[]> =>
  Promise.all(range(CONNECTIONS).map(work));

/** Inserts rows under an id, and returns it. */
async function writeProbe(store: Store, id: string = randomUUID()): Promise<string> {
  const day = new Date().toISOString().slice(0, 10);
  const rows = range(PROBE_ROWS).map((number) => ({ id, number, day }));
  await store.insert('probes', rows);
  return id;
}

async function countProbe(store: Store, id: string): Promise<number> {
  const [{ rows }] = await store.query<{ rows: number }>('SELECT count() AS rows FROM probes WHERE id = {id:String}', {
    id,
  });
  return rows;
}

/** Each of these returns what is wrong, or undefined. */
type Probe = (store: Store, topology: Topology) => Promise<string | undefined>;

const findMissingGrants: Probe = async (_, { urls, database }) => {
  for (const url of urls) {
    const server = openServer(url);
    const isGranted = async (grant: string): Promise<boolean> =>
      String(await server.send({ sql: `CHECK GRANT ${grant} ON \`${database}\`.*` })).trim() === '1';
    const granted = await Promise.all(GRANTS.map(isGranted)).finally(() => server.close());
    const missing = GRANTS.filter((_, index) => !granted[index]);
    const { origin, username } = new URL(url);
    if (missing.length > 0)
      return `On ${origin}, run: GRANT ${missing.join(', ')} ON ${database}.* TO ${decodeURIComponent(username) || 'default'}`;
  }
};

const UNRELATED_NODES = `A read on one connection missed a write on another. The address may be a load balancer over \
nodes that do not replicate each other. Name one node, or the replicas of one shard in a Replicated database.`;

const findMissedWrite: Probe = async (store) => {
  await store.execute(PROBES_SQL);
  try {
    for (let round = 0; round < ROUNDS; round++) {
      const id = await writeProbe(store);
      const counts = await onEveryConnection(() => countProbe(store, id));
      if (counts.some((count) => count < PROBE_ROWS)) return UNRELATED_NODES;
    }
  } catch (error) {
    if (['UNKNOWN_TABLE', 'UNKNOWN_DATABASE'].includes((error as { type: string }).type)) return UNRELATED_NODES;
    throw error;
  }
};

const findDroppedInsert: Probe = async (store) => {
  const id = await writeProbe(store);
  await writeProbe(store, id);
  if ((await countProbe(store, id)) !== 2 * PROBE_ROWS) {
    return 'An insert was dropped because it equalled the one before. Set the default deduplication window of tables to 0.';
  }
};

const DELETIONS = [
  'ALTER TABLE probes DELETE WHERE id = {id:String} SETTINGS mutations_sync = 2',
  'DELETE FROM probes WHERE id = {id:String}',
];

const findLateDeletion: Probe = async (store) => {
  for (const deletion of DELETIONS) {
    const id = await writeProbe(store);
    await store.execute(deletion, { id });
    const counts = await onEveryConnection(() => countProbe(store, id));
    if (counts.some((count) => count > 0)) return 'Deleted rows could still be read, so an undo would not be complete.';
  }
};

/** It needs the real tables, which are therefore created only after the other checks have passed. */
const findSecondWinner: Probe = async (store) => {
  await migrate(store, { acceptsScripts: false });
  const key = `check/${randomUUID()}`;
  const winners = uniq(await onEveryConnection((racer) => decideOnce(store, key, racer)));
  await store.execute('DELETE FROM decisions WHERE key = {key:String}', { key });
  if (winners.length > 1) return `A race had ${winners.length} winners, so two replicas could spend one coupon budget.`;
};

const PROBES: Record<string, Probe> = {
  'The user has every grant': findMissingGrants,
  'A write is seen at once on other connections': findMissedWrite,
  'Two equal inserts are both kept': findDroppedInsert,
  'A deletion is seen at once on other connections': findLateDeletion,
  'A race has one winner': findSecondWinner,
};

/** Throws at the first guarantee that does not hold. If all do, the tables have been brought up to date too. */
export async function checkServers(settings: ServerSettings): Promise<ServerCheck> {
  const topology = await openTopology(settings);
  const store = createStore(topology.engine);
  try {
    for (const [guarantee, probe] of Object.entries(PROBES)) {
      const problem = await probe(store, topology).catch((error) => error.message.trim() || error.code);
      if (problem) throw new UserError('conflict', `ClickHouse failed the check "${guarantee}". ${problem}`);
    }
  } finally {
    await store.close();
  }
  const { version, urls, replication } = topology;
  return { version, shards: urls.length, replicated: Boolean(replication), passed: Object.keys(PROBES) };
}
