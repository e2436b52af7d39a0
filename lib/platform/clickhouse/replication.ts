/** Runs the SQL of one node in a Replicated database, or in the Shared database of ClickHouse Cloud. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Engine } from './engine.ts';

export type Replication = 'Replicated' | 'Shared';

/** A read must see every write that has returned, whichever replica took it. */
export const REPLICATION_SETTINGS = {
  // Sequential consistency has an effect only if inserts reach their quorum one at a time.
  Replicated: { select_sequential_consistency: '1', insert_quorum: 'auto', insert_quorum_parallel: 0, alter_sync: '2' },
  // Shared storage makes every insert a quorum insert.
  Shared: { select_sequential_consistency: '1', alter_sync: '2' },
} as const;

/**
 * Cloud swaps the table engine by itself, and a Replicated database does not. Both would by default drop an insert that
 * equals a recent one, such as a day's second change, or a file that is imported again after an undo.
 */
export function replicateTable(sql: string, replication: Replication): string {
  if (!/^CREATE TABLE.*ENGINE = \w*MergeTree/s.test(sql)) return sql;
  const prefix = replication === 'Replicated' ? 'Replicated' : '';
  const table = sql.replace(/ENGINE = (\w*MergeTree)/, `ENGINE = ${prefix}$1`);
  return `${table}${/\bSETTINGS\b/.test(sql) ? ',' : ' SETTINGS'} replicated_deduplication_window = 0`;
}

/** These mean that another insert is still reaching its quorum, or that this replica has yet to fetch it. */
const QUORUM_ERRORS = ['UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE', 'REPLICA_IS_NOT_IN_QUORUM'];
const MAX_ATTEMPTS = 12;
const BACKOFF_MS = 25;

async function retryForQuorum<Result>(work: () => Promise<Result>): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (attempt === MAX_ATTEMPTS || !QUORUM_ERRORS.includes((error as { type: string }).type)) throw error;
      await sleep(BACKOFF_MS * attempt ** 2 * Math.random());
    }
  }
}

export function withReplication(engine: Engine, replication: Replication): Engine {
  return {
    async send(statement) {
      // CHECK TABLE looks for parts that a power cut damaged on one disk. A replica fetches those again by itself.
      if (statement.sql.startsWith('CHECK TABLE')) return new Uint8Array();
      return retryForQuorum(() => engine.send({ ...statement, sql: replicateTable(statement.sql, replication) }));
    },

    /** A replica that is behind refuses a query before it sends any row, so only the start is tried again. */
    async *stream(statement) {
      const { chunks, start } = await retryForQuorum(async () => {
        const chunks = engine.stream(statement)[Symbol.asyncIterator]();
        return { chunks, start: await chunks.next() };
      });
      try {
        for (let next = start; !next.done; next = await chunks.next()) yield next.value;
      } finally {
        await chunks.return?.();
      }
    },
    close: () => engine.close(),
  };
}
