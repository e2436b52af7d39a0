/** What the outbox asks of a place that it delivers to. */
import type { OutboxEntry, OutboxTopic } from './store.ts';

interface Message<Item> {
  id: string;
  key: string;
  record: Item;
}

/** Entries that are sent together, and so succeed or fail together. */
export type Parcel<Item = unknown> = OutboxEntry<Item>[];

export interface Destination<Item = unknown> {
  name: string;
  topic: OutboxTopic<Item>;
  /** Groups the due entries into parcels. Any that it leaves out stay due. By default they all form one parcel. */
  group?(entries: OutboxEntry<Item>[]): Promise<Parcel<Item>[]>;
  /** How many parcels may be in flight at once. The default is one. */
  concurrency?: number;
  /** Throws unless the receiver has accepted every message. */
  send(messages: Message<Item>[]): Promise<void>;
}
