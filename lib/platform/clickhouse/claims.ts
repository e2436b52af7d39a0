/**
 * Gives an insert with a token one winner on a cluster, where a table's own deduplication is local to a node or lags
 * behind. A strict KeeperMap picks the winner. Keeper takes only small values, so the rows wait in a table meanwhile.
 */
import { hash, randomUUID } from 'node:crypto';
import type { Engine, Statement } from './engine.ts';

/** `path` must be the same on every replica, and differ between databases. */
export async function createClaimTables(engine: Engine, path: string): Promise<void> {
  await engine.send({
    sql: `CREATE TABLE IF NOT EXISTS proposals (token String, id String, body String, time DateTime DEFAULT now())
      ENGINE = MergeTree ORDER BY token TTL time + INTERVAL 7 DAY SETTINGS fsync_after_insert = 1`,
  });
  await engine.send({
    sql: `CREATE TABLE IF NOT EXISTS claims (token String, id String) ENGINE = KeeperMap('${path}') PRIMARY KEY token`,
  });
}

/** Every racer inserts the winner's rows, because the winner may die before it does. The rows may so be stored twice. */
async function insertOnce(engine: Engine, insert: Statement, token: string, body: Uint8Array): Promise<Uint8Array> {
  const id = randomUUID();
  const params = { token, id };
  const proposal = Buffer.from(JSON.stringify({ token, id, body: Buffer.from(body).toString('base64') }));
  await engine.send({ sql: 'INSERT INTO proposals', format: 'JSONEachRow', body: proposal });
  const failure = await engine
    .send({
      sql: 'INSERT INTO claims SETTINGS keeper_map_strict_mode = 1 VALUES ({token:String}, {id:String})',
      params,
    })
    .then(
      () => undefined,
      (error: Error) => error,
    );
  // An insert that fails has usually lost the race, but may also have won it and then lost its connection.
  const winner = await engine.send({
    sql: 'SELECT id FROM claims WHERE token = {token:String}',
    params,
    format: 'RawBLOB',
  });
  if (winner.length === 0) throw failure ?? new Error(`Keeper has lost the claim ${token}.`);

  const rows = await engine.send({
    sql: 'SELECT base64Decode(body) FROM proposals WHERE token = {token:String} AND id = {id:String} LIMIT 1',
    params: { token, id: Buffer.from(winner).toString() },
    format: 'RawBLOB',
  });
  // The proposal is gone if another racer has already inserted it.
  if (rows.length > 0) await engine.send({ ...insert, body: rows });
  // It is not waited for, so that a replica which is down holds up no decision.
  return engine.send({
    sql: 'ALTER TABLE proposals DELETE WHERE token = {token:String} SETTINGS mutations_sync = 0',
    params,
  });
}

export function withClaims(engine: Engine): Engine {
  return {
    ...engine,
    send({ token, ...statement }) {
      if (!token || !statement.body) return engine.send(statement);
      // A claim stays in Keeper for good, and its token may name an advertiser who is erased later.
      return insertOnce(engine, statement, hash('sha256', token), statement.body);
    },
  };
}
