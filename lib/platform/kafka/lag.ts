/** Measures consumer lag, and waits for it to clear. An offset is committed only once its record is stored. */
import { setTimeout as sleep } from 'node:timers/promises';
import { sumBy } from 'es-toolkit';
import type { KafkaConnection } from './connection.ts';

const POLL_INTERVAL_MS = 100;

/** Counts the topic's messages that are not stored yet. */
export async function fetchLag(connection: KafkaConnection, name: string): Promise<number> {
  return sumBy(await connection.fetchBacklog(name), ({ next, end }) => Math.max(0, end - next));
}

/**
 * Resolves when everything that is in these topics now has been stored, by any replica. Messages that arrive later are
 * not waited for, but an open transaction is, because it holds back the committed messages behind it.
 * There is no time limit, because with one a steady lag would keep a day from ever closing.
 */
export async function waitUntilCaughtUp(
  connection: KafkaConnection,
  names: string[],
  signal?: AbortSignal,
): Promise<void> {
  const initialBacklogs = await Promise.all(names.map((name) => connection.fetchBacklog(name)));
  for (const [index, name] of names.entries()) {
    let backlog = initialBacklogs[index];
    const targetOffsets = new Map(backlog.map(({ partition, end }) => [partition, end]));
    while (backlog.some(({ partition, next }) => next < (targetOffsets.get(partition) ?? 0))) {
      await sleep(POLL_INTERVAL_MS, undefined, { signal });
      backlog = await connection.fetchBacklog(name);
    }
  }
}
