/** The scorer service closes days, scores them in shards that all its replicas share, and delivers the outbox. */
import { createDeliveryJobs } from '../../lib/alerts/jobs.ts';
import { DAY_MS } from '../../lib/base/day.ts';
import { renewSettledOffsets } from '../../lib/platform/kafka/dead-letters.ts';
import { createPublisher } from '../../lib/platform/kafka/publisher.ts';
import { type Replica, runJobs } from '../../lib/platform/process/replica.ts';
import type { RecurringJob } from '../../lib/platform/queue/job.ts';
import { withCurrency } from '../../schemas/avro.ts';
import { createJobs, queueWorkers } from '../jobs.ts';
import { outboxTopics } from '../topics.ts';

export function start(replica: Replica): void {
  const { context, kafka } = replica;
  const kafkaDestinations = outboxTopics.map((topic) => ({
    name: `kafka-${topic.name}`,
    topic,
    send: createPublisher(kafka, topic.name, withCurrency(topic.schema)),
  }));
  const renewOffsets: RecurringJob = {
    name: 'renew-offsets',
    service: 'scorer',
    everySeconds: DAY_MS / 1000,
    run: () => renewSettledOffsets(kafka),
  };
  runJobs(replica, [...createJobs(context), ...createDeliveryJobs(kafkaDestinations), renewOffsets], queueWorkers);
}
