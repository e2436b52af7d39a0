/** What every service of a cluster starts from: the shell, the store, Kafka and Redis. */
import { Gauge } from 'prom-client';
import { patiently } from '../lib/base/retry.ts';
import { openStore } from '../lib/platform/clickhouse/store.ts';
import { noteRejections } from '../lib/platform/inputs/rejections.ts';
import { caughtUp, lagOf, openStream, type Stream } from '../lib/platform/kafka/connection.ts';
import { consume } from '../lib/platform/kafka/consumer.ts';
import { DEAD_LETTERS } from '../lib/platform/kafka/dead-letters.ts';
import { intake } from '../lib/platform/kafka/intake.ts';
import { streamSettings } from '../lib/platform/kafka/settings.ts';
import { runService, type Shell } from '../lib/platform/process/lifecycle.ts';
import type { Service } from '../lib/platform/process/service.ts';
import { required } from '../lib/platform/process/settings.ts';
import { openQueues, type Queues } from '../lib/platform/queue/bullmq.ts';
import { DAY_INPUTS, inputsOf } from './inputs.ts';
import type { RecurringJob } from './jobs.ts';

export interface Replica {
  shell: Shell;
  service: Service;
  stream: Stream;
  queues: Queues;
}

/** A consumer that is down reports nothing, so every service reports the lag of every topic. */
function addLagMetric({ service, stream }: Replica): void {
  const inputs = Object.values(inputsOf(service, stream.settings)).flat();
  new Gauge({
    name: 'adkeep_kafka_lag',
    help: 'Messages that are not stored yet, or dead letters that are not replayed yet.',
    labelNames: ['topic'],
    registers: [service.metrics.registry],
    async collect() {
      const measure = async (topic: string): Promise<void> => this.set({ topic }, await lagOf(stream, topic));
      this.reset();
      await Promise.allSettled([...inputs.map(({ name }) => name), DEAD_LETTERS].map(measure));
    },
  });
}

/** Runs a service until a signal stops it. Servers that are down are waited for, at the start as later. */
export function runReplica(
  name: string,
  port: number | undefined,
  start: (replica: Replica) => unknown,
): Promise<void> {
  const settings = { ...streamSettings(), ...(port !== undefined && { port }) };
  for (const key of ['clickhouseUrl', 'token'] as const) required(settings, key);
  const redisUrl = required(settings, 'redisUrl');

  return runService(name, settings, async (shell) => {
    const { log, metrics, onStop, stopping } = shell;
    const store = await patiently(() => openStore(settings), log, stopping);
    onStop('store', () => store.close());
    shell.readyWhen('store', () => store.query('SELECT 1'));
    const stream = openStream(settings, log);
    onStop('kafka', () => stream.close());
    const queues = openQueues({ ...settings, redisUrl }, log);
    onStop('queues', () => queues.close());
    const edges = { wake: queues.wake, caughtUp: () => caughtUp(stream, DAY_INPUTS, stopping) };
    const replica = { shell, stream, queues, service: { store, settings, log, metrics, ...edges } };
    addLagMetric(replica);
    await start(replica);
  });
}

/** Each topic has a consumer group of its own, so that a backlog of reports never delays an action. */
export function consumeInputs({ shell, service, stream }: Replica, role: 'ingest' | 'auction-log'): void {
  const consumers = inputsOf(service, stream.settings)[role].map((input) => {
    const kind = input.name;
    async function note(stored: number, reasons: string[]): Promise<void> {
      service.metrics.records.inc({ kind, outcome: 'stored' }, stored);
      service.metrics.records.inc({ kind, outcome: 'rejected' }, reasons.length);
      await noteRejections(service.store, { origin: 'Kafka', kind, rejected: reasons.length, reasons });
    }
    return consume(stream, kind, intake(stream, input, note));
  });
  shell.readyWhen('kafka', () => consumers.every((consumer) => consumer.isMember()));
  shell.onStop('consumers', () => Promise.all(consumers.map((consumer) => consumer.stop())));
}

export function runJobs({ shell, queues }: Replica, jobs: RecurringJob[]): void {
  shell.readyWhen('redis', queues.isConnected);
  for (const { name, everyMs, run } of jobs) {
    queues.repeat(name, everyMs, () =>
      run().catch((err) => {
        shell.metrics.jobFailures.inc({ task: name });
        if (!shell.stopping.aborted) shell.log.error({ err, job: name }, 'job failed');
      }),
    );
  }
}
