/** Runs one replica of a cluster's service, connected to ClickHouse, Kafka and Redis. */
import { Gauge } from 'prom-client';
import { retryForever, withTimeout } from '../../base/retry.ts';
import type { Input } from '../inputs/input.ts';
import { recordRejections } from '../inputs/rejections.ts';
import { connectKafka, type KafkaConnection } from '../kafka/connection.ts';
import { consume } from '../kafka/consumer.ts';
import { DEAD_LETTERS } from '../kafka/dead-letters.ts';
import { createInputHandler } from '../kafka/input-handler.ts';
import { fetchLag, waitUntilCaughtUp } from '../kafka/lag.ts';
import { readKafkaSettings } from '../kafka/settings.ts';
import { openQueues, type Queues } from '../queue/bullmq.ts';
import { bindJob, type QueueWorker, type RecurringJob } from '../queue/job.ts';
import { openContext, type RecoveryStep } from './context.ts';
import { type Lifecycle, runService } from './lifecycle.ts';
import { checkStore } from './readiness.ts';
import type { ServiceContext } from './service.ts';
import { requireSetting } from './settings.ts';

export interface Replica {
  /** The name of its service, such as "scorer". */
  service: string;
  lifecycle: Lifecycle;
  context: ServiceContext;
  kafka: KafkaConnection;
  queues: Queues;
}

export interface ReplicaOptions {
  service: string;
  port?: number;
  recovery: RecoveryStep[];
  /** Every input of the cluster, whichever service consumes it. */
  inputs: Input[];
  /** The inputs that `caughtUp()` waits for, unless a job names others. */
  waitFor: string[];
  start(replica: Replica): unknown;
}

/** While Kafka is frozen, a scrape must still bring the other metrics. */
const LAG_TIMEOUT_MS = 3000;

/** A consumer that is down reports nothing, so every service reports the lag of every topic. */
function addLagMetric({ context, kafka }: Replica, topics: string[]): void {
  new Gauge({
    name: 'adkeep_kafka_lag',
    help: 'Messages that are not stored yet, or dead letters that are not replayed yet.',
    labelNames: ['topic'],
    registers: [context.metrics.registry],
    async collect() {
      this.reset();
      const setLag = async (topic: string): Promise<void> =>
        this.set({ topic }, await withTimeout(LAG_TIMEOUT_MS, fetchLag(kafka, topic)));
      await Promise.allSettled(topics.map(setLag));
    },
  });
}

/** Runs a service until a signal stops it. It waits for any server that is down, both at the start and later. */
export function runReplica({ service, port, recovery, inputs, waitFor, start }: ReplicaOptions): Promise<void> {
  const settings = { ...readKafkaSettings(), ...(port !== undefined && { port }) };
  requireSetting(settings, 'clickhouseUrl');
  requireSetting(settings, 'token');
  const redisUrl = requireSetting(settings, 'redisUrl');

  return runService(service, settings, async (lifecycle) => {
    const { log, metrics, stopping, onStop, readyWhen } = lifecycle;
    const { store } = await retryForever(() => openContext({ recovery }), log, stopping);
    onStop('store', () => store.close());
    readyWhen('store', () => checkStore(store));
    const kafka = connectKafka(settings, log);
    onStop('kafka', () => kafka.close());
    const queues = openQueues({ ...settings, redisUrl }, log);
    onStop('queues', () => queues.close());
    const context: ServiceContext = {
      store,
      settings,
      log,
      metrics,
      wake: queues.wake,
      distribute: queues.distribute,
      caughtUp: (names = waitFor) => waitUntilCaughtUp(kafka, names, stopping),
    };
    const replica = { service, lifecycle, context, kafka, queues };
    addLagMetric(replica, [...inputs.map(({ name }) => name), DEAD_LETTERS]);
    await start(replica);
  });
}

function consumeInput({ context, kafka }: Replica, input: Input) {
  const kind = input.name;
  const handler = createInputHandler(kafka, context, input, async (stored, reasons) => {
    context.metrics.records.inc({ kind, outcome: 'stored' }, stored);
    context.metrics.records.inc({ kind, outcome: 'rejected' }, reasons.length);
    await recordRejections(context.store, { origin: 'Kafka', kind, rejected: reasons.length, reasons });
  });
  return consume(kafka, kind, handler);
}

/** Consumes this service's inputs. Each has its own consumer group, so a backlog of reports never delays an action. */
export function consumeInputs(replica: Replica, inputs: Input[]): void {
  const own = inputs.filter(({ service }) => service === replica.service);
  const consumers = own.map((input) => consumeInput(replica, input));
  replica.lifecycle.readyWhen('kafka', () => {
    if (!consumers.every((consumer) => consumer.isMember())) throw new Error('A consumer is not in its group');
    return replica.kafka.ping();
  });
  replica.lifecycle.onStop('consumers', () => Promise.all(consumers.map((consumer) => consumer.stop())));
}

/** Runs those of the jobs and queue workers that belong to this replica's service. */
export function runJobs(replica: Replica, jobs: RecurringJob[], workers: QueueWorker[] = []): void {
  const { lifecycle, context, queues } = replica;
  const isOwn = ({ service }: { service: string }): boolean => service === replica.service;
  lifecycle.readyWhen('redis', queues.checkWritable);
  lifecycle.readyWhen('kafka', replica.kafka.ping);
  for (const worker of workers.filter(isOwn)) {
    queues.work(worker.name, (task) => worker.run(context, task), worker.concurrency);
  }
  for (const job of jobs.filter(isOwn)) {
    const { name, everyMs, run } = bindJob(job, context, lifecycle.stopping);
    queues.repeat(name, everyMs, run);
  }
}
