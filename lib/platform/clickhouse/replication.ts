/** Runs the SQL of one node in a Replicated database, or on the shared storage of ClickHouse Cloud. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Engine } from './engine.ts';

export type Replication = 'Replicated' | 'Shared';

/** A read must see every write that has returned, whichever replica took it. Cloud's defaults wait for less. */
const CONSISTENCY_SETTINGS = {
  select_sequential_consistency: '1',
  alter_sync: '2',
  lightweight_deletes_sync: '2',
  // A replica that is down applies the change of a table when it returns.
  distributed_ddl_output_mode: 'none_only_active',
} as const;

export const REPLICATION_SETTINGS = {
  Replicated: {
    ...CONSISTENCY_SETTINGS,
    // Sequential consistency has an effect only if inserts reach their quorum one at a time.
    insert_quorum: 'auto',
    insert_quorum_parallel: 0,
    // The parallel streams of one insert would compete for that one place.
    max_insert_threads: '1',
    parallel_view_processing: 0,
  },
  // Shared storage makes every insert a quorum insert.
  Shared: CONSISTENCY_SETTINGS,
} as const;

/**
 * Cloud swaps the table engine by itself, and a Replicated database does not. Both would by default drop an insert that
 * equals a recent one, such as a day's second change, or a file that is imported again after an undo.
 */
export function replicateStatement(sql: string, replication: Replication): string {
  // A dropped partition is never read again, so a replica that is down need not hold up imports and restatements.
  if (/^ALTER TABLE \w+ DROP PARTITION/.test(sql)) return `${sql} SETTINGS alter_sync = 1`;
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
      return retryForQuorum(() => engine.send({ ...statement, sql: replicateStatement(statement.sql, replication) }));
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
