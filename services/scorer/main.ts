/** Closes days, scores them in shards that all replicas share, and delivers the outbox. */

import { DAY_MS } from '../../lib/day.ts';
import { recurringJobs } from '../../lib/jobs/schedule.ts';
import { type ScoringPlan, scoreDay, scoreShard } from '../../lib/jobs/score.ts';
import { SCORING_THREADS } from '../../lib/jobs/workers.ts';
import { sum } from '../../lib/numbers.ts';
import { httpDestinations } from '../../lib/outbox/destinations.ts';
import { TOPICS } from '../../lib/outbox/topics.ts';
import type { Shard } from '../../lib/store/histories.ts';
import { renewSettledOffsets } from '../../lib/stream/dead-letters.ts';
import { publisher } from '../../lib/stream/publisher.ts';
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
