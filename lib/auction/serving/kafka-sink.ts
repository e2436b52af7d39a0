/** Sends the logs of live auctions through Kafka, as a cluster does. */
import type { AuctionLog } from '../../../schemas/generated.ts';
import type { LogSink } from './log-queue.ts';

/** Each call of `publish` takes about this many ads, so that several are compressed and in flight at once. */
const ADS_PER_CALL = 2000;

export const createKafkaSink =
  (publish: (logs: AuctionLog[]) => Promise<unknown>): LogSink =>
  () => {
    const chunks: AuctionLog[][] = [];
    let room = 0;
    return {
      add(log) {
        if (room <= 0) {
          chunks.push([]);
          room = ADS_PER_CALL;
        }
        chunks[chunks.length - 1].push(log);
        room -= 1 + log.candidates.length;
      },
      send: () => Promise.all(chunks.map(publish)),
    };
  };
