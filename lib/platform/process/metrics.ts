/** The metrics that every service exposes to Prometheus. infra/prometheus-rules.yml alerts on them. */
import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';

const LATENCY_BUCKETS = [0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 10, 60];
/** The default of 10 ms costs an idle process half a percent of a core. The lag's percentiles include this interval. */
const EVENT_LOOP_SAMPLE_MS = 100;

export function createMetrics() {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: EVENT_LOOP_SAMPLE_MS });
  const configure = <Label extends string>(name: string, help: string, ...labelNames: Label[]) => ({
    name: `adkeep_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const histogram = <Label extends string>(name: string, help: string, ...labels: Label[]) =>
    new Histogram({ ...configure(name, help, ...labels), buckets: LATENCY_BUCKETS });

  /** When each source was last scored. The age is computed at each scrape, so it rises while scoring is stuck. */
  const scoredAt = new Map<string, number>();
  new Gauge({
    ...configure('newest_score_age_seconds', 'Time since a day was last scored.', 'source'),
    collect() {
      for (const [source, time] of scoredAt) this.set({ source }, (Date.now() - time) / 1000);
    },
  });

  return {
    registry,
    scoredAt,
    records: new Counter(configure('records_total', 'Records received.', 'kind', 'outcome')),
    deliveries: new Counter(configure('deliveries_total', 'Attempts to deliver an entry.', 'destination', 'outcome')),
    shards: new Counter(configure('shards_total', 'Shards of a day that this replica has scored.')),
    jobFailures: new Counter(configure('job_failures_total', 'Runs of a recurring job that failed.', 'task')),
    jobEndedAt: new Gauge(configure('job_ended_timestamp_seconds', 'When a job last ended so.', 'task', 'outcome')),
    jobStartedAt: new Gauge(configure('job_started_timestamp_seconds', 'When a job that is running began.', 'task')),
    ready: new Gauge(configure('ready', 'Whether a server that the service needs is working.', 'check')),
    outboxDepth: new Gauge(configure('outbox_depth', 'Entries that are not delivered yet.', 'destination')),
    actionSeconds: histogram('action_batch_seconds', 'From receiving a batch of actions to having stored its alerts.'),
    requestSeconds: histogram('http_request_seconds', 'Time to answer a request.', 'route', 'status'),
  };
}

export type Metrics = ReturnType<typeof createMetrics>;
