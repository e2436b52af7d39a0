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
  /** Destinations that post to one server name it here, so that all of them wait when it asks one to. */
  receiver?: string;
  /** Groups the due entries into parcels. Any that it leaves out stay due. By default they all form one parcel. */
  group?(entries: OutboxEntry<Item>[]): Promise<Parcel<Item>[]>;
  /** How many parcels may be in flight at once. The default is one. */
  concurrency?: number;
  /** Throws unless the receiver has accepted every message. */
  send(messages: Message<Item>[]): Promise<void>;
}

/** The receiver has refused, and has asked for no more requests until a time, in milliseconds. */
export class RetryLaterError extends Error {
  readonly retryAt: number;

  constructor(message: string, retryAt: number) {
    super(`${message}, and asked for a pause until ${new Date(retryAt).toISOString()}`);
    this.retryAt = retryAt;
  }
}
