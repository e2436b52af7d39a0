/** Holds the logs of live auctions in memory until they are sent, so that no auction waits for the store. */
import type { AuctionLog } from '../../../schemas/generated.ts';

/** A batch of this many ads is sent at once, without waiting for the next flush. */
const ADS_PER_BATCH = 200_000;
/** While the sink is down, logs beyond this many ads are dropped, and auctions go on. */
const MAX_QUEUED_ADS = 3_000_000;

/** Logs that are sent together. A batch may encode each log as it comes, so that the garbage collector never sees it. */
export interface LogBatch {
  add(log: AuctionLog): void;
  /** It is called again if it fails. No log is added after the first call. */
  send(): Promise<unknown>;
}

/** Starts an empty batch. */
export type LogSink = () => LogBatch;

interface QueueEvents {
  /** Enough has been queued that it is worth flushing early. */
  onBatchReady(): void;
  onDrop(): void;
}

export function createLogQueue(startBatch: LogSink, { onBatchReady, onDrop }: QueueEvents) {
  const queue: { batch: LogBatch; ads: number; isClosed: boolean }[] = [];
  let queuedAds = 0;

  function add(log: AuctionLog): void {
    if (queuedAds >= MAX_QUEUED_ADS) {
      onDrop();
      return;
    }
    if (queue.at(-1)?.isClosed ?? true) queue.push({ batch: startBatch(), ads: 0, isClosed: false });
    const last = queue[queue.length - 1];
    const ads = 1 + log.candidates.length;
    last.batch.add(log);
    last.ads += ads;
    queuedAds += ads;
    last.isClosed = last.ads >= ADS_PER_BATCH;
    // A longer queue means that the sink is down, and its retries keep to their own pace.
    if (last.isClosed && queue.length <= 2) onBatchReady();
  }

  /** A batch leaves the queue only after it has been sent, so a failed flush loses nothing. */
  async function send(batches: number): Promise<void> {
    for (const entry of queue.slice(0, batches)) {
      entry.isClosed = true;
      await entry.batch.send();
      queue.shift();
      queuedAds -= entry.ads;
    }
  }

  return {
    add,
    /** The newest batch goes on filling if there are others to send, since many small inserts cost more than a few. */
    flush: (): Promise<void> => send(Math.max(1, queue.filter(({ isClosed }) => isClosed).length)),
    drain: (): Promise<void> => send(queue.length),
  };
}
