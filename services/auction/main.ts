/** Answers auctions from memory. Logs and feedback go to Kafka, for auction-log to store. */

import { type AuctionSink, auctionRoutesTo } from '../../lib/auction/routes.ts';
import { publisher } from '../../lib/platform/kafka/publisher.ts';
import { auctionLogSchema, feedbackSchema } from '../../schemas/generated.ts';
import { addApi } from '../api/api.ts';
import type { Replica } from '../replica.ts';

export default function auction({ shell, service, stream }: Replica): Promise<void> {
  const publishLogs = publisher(stream, 'auctions', auctionLogSchema);
  const publishFeedback = publisher(stream, 'feedback', feedbackSchema);
  const sink: AuctionSink = {
    logs: (logs) => publishLogs(logs.map((record) => ({ key: record.id, record }))),
    async feedback(feedback) {
      await publishFeedback(feedback.map((record) => ({ key: record.auction_id, record })));
      return { stored: feedback.length, duplicate: 0 };
    },
  };
  // It keeps its last mechanism while the store is down, so it must stay in the load balancer.
  shell.readyWhen('store', () => true);
  return addApi(shell.http, service, [auctionRoutesTo(sink)]);
}
