/** Closes days, scores them in shards that all replicas share, and delivers the outbox. */

import { httpDestinations } from '../../lib/alerts/outbox/destinations.ts';
import { TOPICS } from '../../lib/alerts/outbox/topics.ts';
import { DAY_MS } from '../../lib/base/day.ts';
import { sum } from '../../lib/base/numbers.ts';
import { type ScoringPlan, scoreDay, scoreShard } from '../../lib/churn/scoring/jobs.ts';
import type { Shard } from '../../lib/churn/windows/store.ts';
import { renewSettledOffsets } from '../../lib/platform/kafka/dead-letters.ts';
import { publisher } from '../../lib/platform/kafka/publisher.ts';
import { SCORING_THREADS } from '../../lib/platform/process/workers.ts';
import { recurringJobs } from '../jobs.ts';
import { type Replica, runJobs } from '../replica.ts';

export default function scorer(replica: Replica): void {
  const { service, stream, queues } = replica;
  const work = (task: [ScoringPlan, Shard]) => scoreShard(service, ...task).finally(() => service.metrics.shards.inc());
  queues.work('shards', work, SCORING_THREADS);

  async function scoreShards(plan: ScoringPlan, shards: Shard[]): Promise<number> {
    const tasks = shards.map((shard) => [plan, shard]);
    return sum(await queues.spread<number>('shards', tasks));
  }

  const kafkaDestinations = TOPICS.map((topic) => ({
    name: `kafka-${topic.name}`,
    topic,
    send: publisher(stream, topic.name, topic.schema),
  }));
  const destinations = [...kafkaDestinations, ...httpDestinations(service)];
  const jobs = recurringJobs(service, destinations, (ports, day) => scoreDay(ports, { ...day, scoreShards }));
  runJobs(replica, [
    ...jobs.filter(({ role }) => role === 'scorer'),
    { name: 'renew-offsets', role: 'scorer', everyMs: DAY_MS, run: () => renewSettledOffsets(stream) },
  ]);
}
