/**
 * The outbox. What must go out is already in a table of its own; only the attempts to deliver it are recorded here.
 * Delivery is at least once, and each destination keeps its own record, so one that is down holds up no other.
 */
import type { RecordSchema } from '../../../schemas/avro.ts';
import type { Ports } from '../../platform/process/context.ts';
import type { Service } from '../../platform/process/service.ts';
import { dueEntries, type Entry, partsOf, recordAttempts } from './store.ts';

export interface Topic<Item = unknown> {
  name: string;
  schema: RecordSchema;
  /** A query that gives each entry's `id`, its `written_at`, and its `body` as JSON. */
  entries: string;
  /** The one table that it reads, if that grows large. It is then searched only when it has changed. */
  table?: string;
  /** Records with one key stay in order. */
  key(record: Item): string;
  /** For an entry that stands for more records than fit in memory. Without this, the body is the record. */
  unpack?(ports: Ports, entry: Entry): AsyncIterable<Item[]>;
}

interface Message<Item = unknown> {
  id: string;
  key: string;
  record: Item;
}

export interface Destination<Item = unknown> {
  name: string;
  topic: Topic<Item>;
  /** Splits what is due into parcels that succeed or fail alone. What it leaves out stays due. Unless set, one parcel. */
  parcels?(entries: Entry<Item>[]): Promise<Entry<Item>[][]>;
  /** How many parcels may be on their way at once: one, unless set. */
  concurrency?: number;
  /** Throws unless the receiver has taken them all. */
  send(messages: Message<Item>[]): Promise<void>;
}

async function sendParcel(service: Service, destination: Destination, parcel: Entry[]): Promise<void> {
  const { topic } = destination;
  const message = (id: string, record: unknown): Message => ({ id, key: topic.key(record), record });
  if (!topic.unpack) return destination.send(parcel.map(({ id, body }) => message(id, body)));
  for (const entry of parcel) {
    for await (const records of topic.unpack(service, entry)) {
      await destination.send(records.map((record) => message(entry.id, record)));
    }
  }
}

/** The parts that its topic's table had when a destination last had nothing to send. */
const emptyAt = new WeakMap<Destination, string | undefined>();

/** Sends what is due. It stops at the first failure, which spares a receiver that is down; the next run goes on. */
export async function deliver(service: Service, destination: Destination): Promise<void> {
  const { store, log, metrics } = service;
  const { name, topic, concurrency = 1 } = destination;
  const parts = topic.table && (await partsOf(store, topic.table));
  if (parts && parts === emptyAt.get(destination)) return;
  const { due, depth } = await dueEntries(store, topic.entries, name);
  if (depth === 0) emptyAt.set(destination, parts);
  metrics.outboxDepth.set({ destination: name }, depth);
  if (due.length === 0) return;

  const parcels = (await destination.parcels?.(due)) ?? [due];
  for (let next = 0; next < parcels.length; next += concurrency) {
    const wave = parcels.slice(next, next + concurrency);
    const results = await Promise.allSettled(wave.map((parcel) => sendParcel(service, destination, parcel)));
    const attempts = wave.flatMap((parcel, index) =>
      parcel.map(({ id }) => ({ destination: name, id, delivered: results[index].status === 'fulfilled' })),
    );
    await recordAttempts(store, attempts);
    for (const { delivered } of attempts) {
      metrics.deliveries.inc({ destination: name, outcome: delivered ? 'delivered' : 'failed' });
      if (delivered) metrics.outboxDepth.dec({ destination: name });
    }
    const failure = results.find((result) => result.status === 'rejected');
    if (failure) return log.warn({ destination: name, reason: failure.reason.message }, 'delivery failed');
  }
}

/** The name of the recurring job that serves a destination. */
export const deliveryJob = (destination: string): string => `deliver-${destination}`;
