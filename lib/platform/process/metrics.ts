import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';

const SECONDS = [0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 10, 60];

/** What every service exposes to Prometheus. infra/prometheus-rules.yml alerts on these. */
export function createMetrics() {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });
  const named = <Label extends string>(name: string, help: string, ...labelNames: Label[]) => ({
    name: `adkeep_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const histogram = <Label extends string>(name: string, help: string, ...labels: Label[]) =>
    new Histogram({ ...named(name, help, ...labels), buckets: SECONDS });

  /** For each source, in milliseconds. The age is worked out at each scrape, so it rises while scoring is stuck. */
  const scoredAt = new Map<string, number>();
  new Gauge({
    ...named('newest_score_age_seconds', 'Time since a day was last scored.', 'source'),
    collect() {
      for (const [source, time] of scoredAt) this.set({ source }, (Date.now() - time) / 1000);
    },
  });

  return {
    registry,
    scoredAt,
    records: new Counter(named('records_total', 'Records received.', 'kind', 'outcome')),
    deliveries: new Counter(named('deliveries_total', 'Attempts to deliver an entry.', 'destination', 'outcome')),
    shards: new Counter(named('shards_total', 'Shards of a day that this replica has scored.')),
    jobFailures: new Counter(named('job_failures_total', 'Runs of a recurring job that failed.', 'task')),
    outboxDepth: new Gauge(named('outbox_depth', 'Entries that are not delivered yet.', 'destination')),
    actionSeconds: histogram('action_batch_seconds', 'From receiving a batch of actions to having stored its alerts.'),
    requestSeconds: histogram('http_request_seconds', 'Time to answer a request.', 'route', 'status'),
  };
}

export type Metrics = ReturnType<typeof createMetrics>;
