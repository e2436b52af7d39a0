/** Holds the logs of live auctions in memory until they are sent, so that no auction waits for the store. */
import type { AuctionLog } from '../../../schemas/generated.ts';

/** Logs are encoded at about this many ads, while they are still in the garbage collector's young generation. */
const ADS_PER_CHUNK = 2000;
const CHUNKS_PER_SEND = 100;
/** While the sink is down, logs beyond this many chunks are dropped, and auctions go on. */
const MAX_QUEUED_CHUNKS = 1500;

/** Encoding is separate from sending, so that logs can wait as bytes, which the garbage collector need not scan. */
export interface LogSink<Chunk> {
  encode(logs: AuctionLog[]): Chunk;
  send(chunks: Chunk[]): Promise<unknown>;
}

interface QueueEvents {
  /** Enough has been queued that it is worth flushing early. */
  onBatchReady(): void;
  onDrop(logs: number): void;
}

export function createLogQueue<Chunk>(sink: LogSink<Chunk>, { onBatchReady, onDrop }: QueueEvents) {
  const chunks: Chunk[] = [];
  let pendingLogs: AuctionLog[] = [];
  let pendingAds = 0;

  function closeChunk(): void {
    if (chunks.length >= MAX_QUEUED_CHUNKS) onDrop(pendingLogs.length);
    else if (pendingLogs.length > 0) chunks.push(sink.encode(pendingLogs));
    pendingLogs = [];
    pendingAds = 0;
  }

  function add(log: AuctionLog): void {
    pendingLogs.push(log);
    pendingAds += 1 + log.candidates.length;
    if (pendingAds < ADS_PER_CHUNK) return;
    closeChunk();
    if (chunks.length === CHUNKS_PER_SEND) onBatchReady();
  }

  /** A chunk leaves the queue only after it has been sent, so a failed flush loses nothing. */
  async function flush(): Promise<void> {
    if (chunks.length < CHUNKS_PER_SEND) closeChunk();
    for (let remaining = chunks.length; remaining > 0; remaining -= CHUNKS_PER_SEND) {
      const batch = chunks.slice(0, CHUNKS_PER_SEND);
      await sink.send(batch);
      chunks.splice(0, batch.length);
    }
  }

  function drain(): Promise<void> {
    closeChunk();
    return flush();
  }

  return { add, flush, drain };
}
