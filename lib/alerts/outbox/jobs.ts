/** Delivers the outbox's entries to one destination, at least once. */
import { chunk } from 'es-toolkit';
import { putState, readState } from '../../platform/clickhouse/key-value.ts';
import { loadReportingCurrency } from '../../platform/clickhouse/reporting-currency.ts';
import type { ServiceContext } from '../../platform/process/service.ts';
import { type Destination, type Parcel, RetryLaterError } from './destination.ts';
import { loadDueEntries, loadTableVersion, recordAttempts } from './store.ts';

/** A pause is kept in the store, so that it holds for every replica, and through a restart. */
const pauseKey = ({ name, receiver = name }: Destination): string => `paused-until/${receiver}`;

async function sendParcel(
  { store }: ServiceContext,
  destination: Destination,
  parcel: Parcel,
  currency: string | null,
): Promise<void> {
  const { topic } = destination;
  const toMessage = (id: string, record: unknown) => ({
    id,
    key: topic.key(record),
    record: currency ? Object.assign({ currency }, record) : record,
  });
  if (!topic.expand) return destination.send(parcel.map(({ id, body }) => toMessage(id, body)));
  for (const entry of parcel) {
    for await (const records of topic.expand(store, entry)) {
      await destination.send(records.map((record) => toMessage(entry.id, record)));
    }
  }
}

/** Sends parcels side by side and records each attempt. Resolves to whether all of them were delivered. */
async function sendParcels(
  context: ServiceContext,
  destination: Destination,
  parcels: Parcel[],
  currency: string | null,
): Promise<boolean> {
  const { store, log, metrics } = context;
  const labels = { destination: destination.name };
  const results = await Promise.allSettled(parcels.map((parcel) => sendParcel(context, destination, parcel, currency)));
  const attempts = parcels.flatMap((parcel, index) =>
    parcel.map(({ id }) => ({ ...labels, id, delivered: results[index].status === 'fulfilled' })),
  );
  await recordAttempts(store, attempts);
  for (const { delivered } of attempts) {
    metrics.deliveries.inc({ ...labels, outcome: delivered ? 'delivered' : 'failed' });
    if (delivered) metrics.outboxDepth.dec(labels);
  }
  const errors = results.flatMap((result) => (result.status === 'rejected' ? result.reason : []));
  if (errors.length > 0) log.warn({ ...labels, reason: errors[0].message }, 'delivery failed');
  const retryTimes = errors.filter((error) => error instanceof RetryLaterError).map(({ retryAt }) => retryAt);
  if (retryTimes.length > 0) await putState(store, pauseKey(destination), Math.max(...retryTimes));
  return errors.length === 0;
}

/** The version that the topic's table had when each destination last had nothing left to send. */
const drainedVersions = new WeakMap<Destination, string | undefined>();

/** Sends what is due. It stops at the first failure, to spare a receiver that is down, and the next run continues. */
export async function deliver(context: ServiceContext, destination: Destination): Promise<void> {
  const { store, metrics } = context;
  const { name, topic, concurrency = 1 } = destination;
  const version = topic.table && (await loadTableVersion(store, topic.table));
  if (version && version === drainedVersions.get(destination)) return;
  const { due, depth } = await loadDueEntries(store, topic, name);
  if (depth === 0) drainedVersions.set(destination, version);
  metrics.outboxDepth.set({ destination: name }, depth);
  if (due.length === 0) return;
  const pausedUntil = (await readState<number>(store, pauseKey(destination))) ?? 0;
  if (Date.now() < pausedUntil) return;

  const parcels = (await destination.group?.(due)) ?? [due];
  const currency = await loadReportingCurrency(store);
  for (const concurrent of chunk(parcels, concurrency)) {
    if (!(await sendParcels(context, destination, concurrent, currency))) return;
  }
}
