/** Reads the pieces of a market, and hands each to a worker thread. */
import { Readable } from 'node:stream';
import { Semaphore } from 'es-toolkit';
import { createSharedGatherer } from '../../platform/clickhouse/bytes.ts';
import type { Gatherers } from '../windows/rows-store.ts';
import type { PieceReader } from '../windows/store.ts';
import type { PackedMarket } from '../windows/unpack.ts';

/**
 * Pieces travel in shared memory, which is kept for the next. Giving a worker new buffers would make V8 collect all of
 * its garbage every few pieces, and then compile much of the scoring code again.
 */
const idleMemory: Gatherers[] = [];

const createMemory = (): Gatherers => ({
  windows: createSharedGatherer(),
  reports: createSharedGatherer(),
  actions: createSharedGatherer(),
});

/** Streams the results of `work`, which must keep nothing of its piece. It runs on up to `threads` pieces at once. */
export function mapPieces<Result>(
  pieces: AsyncIterable<PieceReader>,
  threads: number,
  work: (packed: PackedMarket) => Promise<Result>,
): Readable {
  // Without this limit the pool would start another thread, which takes time and memory.
  const freeThreads = new Semaphore(threads);
  async function runPiece(read: PieceReader): Promise<Result> {
    const memory = idleMemory.pop() ?? createMemory();
    const packed = await read(memory);
    await freeThreads.acquire();
    const result = await work(packed).finally(() => freeThreads.release());
    // After a failure the memory is not reused, since another of the piece's reads may yet write to it.
    idleMemory.push(memory);
    return result;
  }
  // One extra piece is in flight, so that it is read while the others are scored.
  return Readable.from(pieces).map(runPiece, { concurrency: threads + 1 });
}
