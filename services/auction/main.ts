/** The auction service answers auctions from memory. Logs and feedback go to Kafka, for auction-log to store. */
import { feedbackInput } from '../../lib/auction/jobs.ts';
import { withTimes } from '../../lib/auction/logs/feedback.ts';
import { createAuctionRoutes } from '../../lib/auction/routes.ts';
import { createPeopleHooks } from '../../lib/people/routes.ts';
import { addApi } from '../../lib/platform/http/api.ts';
import { createInputRoutes } from '../../lib/platform/http/input-routes.ts';
import { createPublisher } from '../../lib/platform/kafka/publisher.ts';
import type { Replica } from '../../lib/platform/process/replica.ts';
import { auctionLogSchema, feedbackSchema } from '../../schemas/generated.ts';

export function start({ lifecycle, context, kafka }: Replica): Promise<void> {
  const publishLogs = createPublisher(kafka, 'auctions', auctionLogSchema);
  const publishFeedback = createPublisher(kafka, 'feedback', feedbackSchema);
  const auctionRoutes = createAuctionRoutes((logs) => publishLogs(logs.map((record) => ({ key: record.id, record }))));
  const feedbackToKafka: typeof feedbackInput = {
    ...feedbackInput,
    isRelayed: true,
    async store(_context, feedback) {
      await publishFeedback(withTimes(feedback).map((record) => ({ key: record.auction_id, record })));
      return { stored: feedback.length, duplicate: 0 };
    },
  };
  // It keeps its last mechanism while the store is down, so it must stay in the load balancer.
  lifecycle.readyWhen('store', () => true);
  return addApi(lifecycle.http, context, [
    createPeopleHooks(['auctions', 'feedback']),
    auctionRoutes,
    createInputRoutes([feedbackToKafka]),
  ]);
}
