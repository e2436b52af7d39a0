/** Auction logs and their feedback, on their way into the store. replay-buffer.ts reads them. */
import type { AuctionLog, Candidate, Feedback, ShownAd } from '../../../schemas/generated.ts';
import { joined } from '../../platform/clickhouse/bytes.ts';
import { inChunks } from '../../platform/clickhouse/engine.ts';
import {
  array,
  byte,
  type Computed,
  date,
  double,
  type EncodedRows,
  length,
  long,
  nullable,
  rowEncoder,
  text,
  time,
  type Write,
} from '../../platform/clickhouse/row-binary.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { type Candidates, NUMBERS, TEXTS } from '../../records/packed-candidates.ts';

const candidate: Write = (output, ad: Candidate) => {
  for (const name of NUMBERS) double(output, ad[name] ?? Number.NaN);
  for (const name of TEXTS) text(output, ad[name]);
};

const candidates: Write = (output, list: Candidates) => {
  if (!list.bytes) return array(candidate)(output, list as never);
  length(output, list.length);
  output.reserve(list.bytes.length);
  output.bytes.set(list.bytes, output.at);
  output.at += list.bytes.length;
};

const shownAd: Write = (output, ad: ShownAd) => {
  text(output, ad.unit_id);
  long(output, ad.slot);
  double(output, ad.cpc);
  for (const flag of [ad.clicked, ad.carted, ad.converted]) byte(output, flag);
  double(output, ad.gmv);
};

const encodeLogs = rowEncoder<AuctionLog>({
  time,
  id: text,
  slots: long,
  slot_weights: array(double),
  reserve: nullable(double),
  user: text,
  candidates,
  shown: array(shownAd),
  settled: byte,
  mechanism: text,
  model: text,
  exploration: nullable(long),
  intent_as_of: nullable(date),
  delivery: long,
});

const DERIVED: Computed<AuctionLog> = {
  user: ({ user }) => JSON.stringify(user ?? {}),
  settled: ({ served, shown }) => !served && shown.every(({ clicked }) => typeof clicked === 'boolean'),
  mechanism: ({ served }) => served?.mechanism,
  model: ({ served }) => served?.model,
  exploration: ({ served }) => served?.exploration,
  intent_as_of: ({ served }) => served?.intent_as_of,
};

/** Packing is apart from sending, so that a live log waits as bytes, which the garbage collector need not walk. */
export interface LogSink<Packed> {
  pack(logs: AuctionLog[]): Packed;
  send(packs: Packed[]): Promise<unknown>;
}

/** Its buffers are used again: new ones that wait this long set off a full garbage collection several times a second. */
export function storeSink(store: Store): LogSink<EncodedRows> {
  let spare: ArrayBufferLike[] = [];
  let whole: ArrayBufferLike | undefined;
  const reusing =
    (room: ArrayBufferLike | undefined) =>
    (size: number): Uint8Array =>
      new Uint8Array(room && room.byteLength >= size ? room : new ArrayBuffer(size + (size >> 2)), 0, size);
  return {
    pack(logs) {
      const { columns, bytes } = encodeLogs(logs, DERIVED);
      return { columns, bytes: joined([bytes], reusing(spare.pop())) };
    },
    async send(packs) {
      const parts = packs.map(({ bytes }) => bytes);
      const bytes = joined(parts, reusing(whole));
      whole = bytes.buffer;
      await store.insert('auctions', { ...packs[0], bytes });
      spare = [...spare.slice(-packs.length), ...parts.map(({ buffer }) => buffer)];
    },
  };
}

export const appendAuctionLogs = (store: Store, logs: AuctionLog[]): Promise<void> =>
  store.insert('auctions', encodeLogs(logs, DERIVED));

export const encodeImportedLogs = (logs: AuctionLog[], id: number): EncodedRows =>
  encodeLogs(logs, { ...DERIVED, delivery: () => id });

/** Safe to run again. A log is known by its id and time together, since some ad servers number requests afresh each day. */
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

const encodeFeedback = rowEncoder<Feedback>({
  auction_id: text,
  unit_id: text,
  clicked: byte,
  carted: byte,
  converted: byte,
  gmv: double,
});

export const appendFeedback = (store: Store, feedback: Feedback[]): Promise<void> =>
  store.insert('feedback', encodeFeedback(feedback));

export async function storedFeedback(store: Store, auctionIds: string[]): Promise<Feedback[]> {
  const sql = 'SELECT * EXCEPT received FROM feedback FINAL WHERE auction_id IN {ids:Array(String)}';
  const rows: Feedback[][] = [];
  for (const ids of inChunks(new Set(auctionIds))) rows.push(await store.query(sql, { ids }));
  return rows.flat();
}

/** A retried live request counts once. */
export async function countAuctions(store: Store): Promise<{ rows: number }> {
  const rows = "countIf(mechanism = '') + uniqExactIf(cityHash64(id), mechanism != '')";
  return (await store.query<{ rows: number }>(`SELECT ${rows} AS rows FROM auctions FINAL`))[0];
}
