/** Writes auction logs and their feedback to the store. buffer-store.ts reads the logs back. */
import { pick } from 'es-toolkit';
import type { RecordSchema } from '../../../schemas/avro.ts';
import { type AuctionLog, auctionLogSchema, type Feedback, feedbackSchema } from '../../../schemas/generated.ts';
import { chunkIds } from '../../platform/clickhouse/engine.ts';
import {
  array,
  byte,
  type ComputedColumns,
  date,
  double,
  type EncodedRows,
  long,
  map,
  nullable,
  Output,
  rowEncoder,
  schemaWriters,
  text,
  tuple,
  type ValueWriter,
} from '../../platform/clickhouse/row-binary.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { loadErasureScreen, repeatErasures } from '../../platform/inputs/erasures.ts';
import type { StoreCounts } from '../../platform/inputs/input.ts';
import type { LogSink } from '../serving/log-queue.ts';
import {
  CANDIDATE_NUMBERS,
  CANDIDATE_TEXTS,
  encodeCandidateExtra,
  encodeRequestExtra,
  REQUEST_COLUMNS,
} from './extra-fields.ts';
import { selectNewFeedback, withTimes } from './feedback.ts';

/** Auctions are cleared again from their logs, so money is stored as Float64 and not rounded to micros. */
const withUnroundedMoney = (schema: RecordSchema): RecordSchema =>
  JSON.parse(JSON.stringify(schema), (key, value) => (key === 'format' && value === 'money' ? undefined : value));

const doubleOrNaN: ValueWriter = (output, value) => double(output, value ?? Number.NaN);
const writeCandidate = tuple({
  ...Object.fromEntries(CANDIDATE_NUMBERS.map((name) => [name, doubleOrNaN])),
  ...Object.fromEntries(CANDIDATE_TEXTS.map((name) => [name, text])),
});

const encodeLogs = rowEncoder<AuctionLog>({
  ...pick(schemaWriters(withUnroundedMoney(auctionLogSchema)), [...REQUEST_COLUMNS, 'time', 'shown']),
  reserve: nullable(double),
  user: text,
  candidates: array(writeCandidate),
  extra: text,
  candidate_extra: map(array(text)),
  settled: byte,
  mechanism: text,
  model: text,
  exploration: nullable(long),
  intent_as_of: nullable(date),
  intent_snapshot: text,
  test: long,
  delivery: long,
});

const COMPUTED_COLUMNS: ComputedColumns<AuctionLog> = {
  user: ({ user }) => JSON.stringify(user ?? {}),
  extra: encodeRequestExtra,
  candidate_extra: encodeCandidateExtra,
  settled: ({ served, shown }) => !served && shown.every(({ clicked }) => typeof clicked === 'boolean'),
  mechanism: ({ served }) => served?.mechanism,
  model: ({ served }) => served?.model,
  exploration: ({ served }) => served?.exploration,
  intent_as_of: ({ served }) => served?.intent_as_of,
  intent_snapshot: ({ served }) => served?.intent_snapshot,
  test: ({ served }) => served?.test,
};

export const appendAuctionLogs = (store: Store, logs: AuctionLog[]): Promise<void> =>
  store.insert('auctions', encodeLogs(logs, COMPUTED_COLUMNS));

export async function createStoreSink(store: Store): Promise<LogSink> {
  let screen = await loadErasureScreen(store);
  // Buffers are reused, because new ones that live this long cause several full garbage collections a second.
  let spare: Output | undefined;
  return () => {
    const firstScreen = screen;
    const output = spare ?? new Output();
    spare = undefined;
    output.at = 0;
    let rows: EncodedRows;
    return {
      add(log) {
        rows = encodeLogs([screen.apply(auctionLogSchema, log) as AuctionLog], COMPUTED_COLUMNS, output);
      },
      async send() {
        await store.insert('auctions', { ...rows, keepsDuplicates: true });
        // Logs are encoded as they come, so these may not have passed the screen of an erasure that was made meanwhile.
        screen = await loadErasureScreen(store);
        if (screen !== firstScreen) await repeatErasures(store, firstScreen);
        spare = output;
      },
    };
  };
}

export const encodeImportedLogs = (logs: AuctionLog[], importId: number): EncodedRows =>
  encodeLogs(logs, { ...COMPUTED_COLUMNS, delivery: () => importId });

/**
 * Copies an import's staged logs into the buffer, and returns how many were new. It is idempotent. A log is identified
 * by its id and time together, because some ad servers restart their request numbers each day.
 */
export async function publishAuctions(store: Store, id: number): Promise<number> {
  const staged = 'FROM staged_auctions WHERE delivery = {id:UInt64}';
  await store.execute(
    `INSERT INTO auctions SELECT * ${staged} AND (time, id) NOT IN
       (SELECT time, id FROM auctions WHERE time BETWEEN (SELECT min(time) ${staged}) AND (SELECT max(time) ${staged}))`,
    { id },
  );
  const sql = 'SELECT count() AS stored FROM auctions FINAL WHERE delivery = {id:UInt64}';
  return (await store.query<{ stored: number }>(sql, { id }))[0].stored;
}

/** A retried live request counts once. */
export async function countAuctions(store: Store): Promise<{ rows: number }> {
  const rows = "countIf(mechanism = '') + uniqExactIf(cityHash64(id, toDate(time)), mechanism != '')";
  return (await store.query<{ rows: number }>(`SELECT ${rows} AS rows FROM auctions FINAL`))[0];
}

const encodeFeedback = rowEncoder<Feedback>(schemaWriters(withUnroundedMoney(feedbackSchema)));

/** Only the maximum of each outcome counts, so repeated feedback changes nothing. It may precede its auction. */
export const appendFeedback = (store: Store, feedback: Feedback[]): Promise<void> =>
  store.insert('feedback', encodeFeedback(withTimes(feedback)));

/** Returns what was heard of each ad on each day. */
export async function loadFeedback(store: Store, auctionIds: string[]): Promise<Feedback[]> {
  const sql = `SELECT auction_id, unit_id, day AS time, clicked, carted, converted, gmv FROM (
      SELECT auction_id, unit_id, toDate(if(time = 0, received, time)) AS day,
        max(clicked) AS clicked, max(carted) AS carted, max(converted) AS converted, max(gmv) AS gmv
      FROM feedback WHERE auction_id IN {ids:Array(String)} GROUP BY auction_id, unit_id, day
    )`;
  const rows: Feedback[][] = [];
  for (const ids of chunkIds(new Set(auctionIds))) rows.push(await store.query(sql, { ids }));
  return rows.flat();
}

/** Feedback that looks like a duplicate is stored too, because its time may place it with another auction of that id. */
export async function storeFeedback(store: Store, feedback: Feedback[]): Promise<StoreCounts> {
  const auctionIds = feedback.map(({ auction_id }) => auction_id);
  const timed = withTimes(feedback);
  const fresh = selectNewFeedback(timed, await loadFeedback(store, auctionIds));
  await appendFeedback(store, timed);
  return { stored: fresh.length, duplicate: feedback.length - fresh.length };
}
