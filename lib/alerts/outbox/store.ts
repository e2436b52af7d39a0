/**
 * The outbox's SQL. What must go out is already in a feature's own table, so only the attempts to deliver it are
 * recorded here, separately for each destination.
 */
import type { RecordSchema } from '../../../schemas/avro.ts';
import type { Store } from '../../platform/clickhouse/store.ts';

/** A feature declares one for each kind of record that it sends out. In a cluster, each is also a Kafka topic. */
export interface OutboxTopic<Item = unknown> {
  name: string;
  schema: RecordSchema;
  /** A query that gives each entry's `id`, its `written_at`, and its `body` as JSON. */
  entries: string;
  /** Name the table that the query reads if it grows large. It is then searched only when it has changed. */
  table?: string;
  /** Records with the same key are delivered in order. */
  key(record: Item): string;
  /** Whether the webhook receives these records too, one request for each. */
  webhook?: boolean;
  /** Reads the records of an entry that stands for more than fit in memory. Without this, the body is the record. */
  expand?(store: Store, entry: OutboxEntry): AsyncIterable<Item[]>;
}

export interface OutboxEntry<Body = unknown> {
  id: string;
  body: Body;
  /** The time since the entry was written. */
  ageMs: number;
}

export interface DeliveryAttempt {
  destination: string;
  id: string;
  delivered: boolean;
}

/** An entry is retried for this long, and then reported as undelivered. */
export const RETRY_DAYS = 14;
const MAX_BACKOFF_SECONDS = 300;
const MAX_DUE_ENTRIES = 5000;

const ATTEMPTS = 'SELECT id FROM outbox_attempts WHERE destination = {destination:String}';

/** The FROM and WHERE clauses for the entries written after a time that the destination has not accepted. */
const undeliveredSql = ({ entries }: OutboxTopic, after: string): string =>
  `FROM (${entries}) WHERE written_at > ${after} AND id NOT IN (${ATTEMPTS} AND delivered AND time > ${after})`;

/**
 * Loads the oldest entries that the destination has not accepted. After a failure an entry waits out an exponential
 * backoff, which starts at one second. Such entries are not `due`, but they count towards `depth`.
 */
export async function loadDueEntries(
  store: Store,
  topic: OutboxTopic,
  destination: string,
): Promise<{ due: OutboxEntry[]; depth: number }> {
  const undelivered = undeliveredSql(topic, `now() - INTERVAL ${RETRY_DAYS} DAY`);
  const [{ depth }] = await store.query<{ depth: number }>(`SELECT count() AS depth ${undelivered}`, { destination });
  if (depth === 0) return { due: [], depth };
  const rows = await store.query<OutboxEntry<string>>(
    `SELECT id, body, dateDiff('millisecond', written_at, now64(3)) AS ageMs ${undelivered}
     AND id NOT IN (
       ${ATTEMPTS} AND NOT delivered GROUP BY id
       HAVING dateDiff('millisecond', max(time), now64(3)) < 1000 * least(exp2(count() - 1), ${MAX_BACKOFF_SECONDS})
     )
     ORDER BY written_at, id LIMIT ${MAX_DUE_ENTRIES}`,
    { destination },
  );
  return { due: rows.map((row) => ({ ...row, body: JSON.parse(row.body) })), depth };
}

export interface Undelivered {
  count: number;
  /** When the oldest and the newest of them were written. */
  first: string;
  last: string;
}

/** Sums up the entries written in a period, given in milliseconds, that the destination never accepted. */
export async function summarizeUndelivered(
  store: Store,
  topic: OutboxTopic,
  period: { destination: string; after: number; through: number },
): Promise<Undelivered> {
  const [summary] = await store.query<Undelivered>(
    `SELECT count() AS count, min(written_at) AS first, max(written_at) AS last
     ${undeliveredSql(topic, 'fromUnixTimestamp64Milli({after:Int64})')}
       AND written_at <= fromUnixTimestamp64Milli({through:Int64})`,
    period,
  );
  return summary;
}

/** Names the table's parts. Every insert adds a part, so the table has no new row while this stays the same. */
export const loadTableVersion = async (store: Store, table: string): Promise<string> =>
  JSON.stringify(await store.query(`SELECT DISTINCT _part FROM ${table} ORDER BY _part`));

export const recordAttempts = (store: Store, attempts: DeliveryAttempt[]): Promise<void> =>
  store.insert('outbox_attempts', attempts);
