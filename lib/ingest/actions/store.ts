import { type Action, actionSchema } from '../../../schemas/generated.ts';
import type { Zone } from '../../base/time-zone.ts';
import { inChunks } from '../../platform/clickhouse/engine.ts';
import {
  columnsOf,
  type EncodedRows,
  long,
  money,
  nullable,
  rowEncoder,
  short,
} from '../../platform/clickhouse/row-binary.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { Delivery } from '../deliveries.ts';

const encode = rowEncoder<Action>({
  ...columnsOf(actionSchema),
  time: long,
  old_value: nullable(money),
  new_value: nullable(money),
  delivery: long,
  arrival: long,
  day: short,
});

export function encodeActions(actions: Action[], { id, source, offset = 0 }: Delivery, zone: Zone): EncodedRows {
  const instants = actions.map(({ time }) => Date.parse(time));
  return encode(actions, {
    source: (action) => action.source ?? source,
    time: (_, index) => instants[index],
    day: (_, index) => Math.max(0, zone.dayOf(instants[index])),
    delivery: () => id,
    arrival: (_, index) => id + offset + index,
  });
}

/** How many actions this delivery was the first to bring. */
export async function countNewActions(store: Store, delivery: number): Promise<number> {
  const [{ stored }] = await store.query<{ stored: number }>(
    `SELECT countIf(delivery = {delivery:UInt64}) AS stored FROM actions FINAL
     WHERE (source, bucket, unit_id) IN (SELECT source, bucket, unit_id FROM actions WHERE delivery = {delivery:UInt64})`,
    { delivery },
  );
  return stored;
}

/** Safe to run again. */
export async function publishActions(store: Store, id: number): Promise<number> {
  await store.execute('INSERT INTO actions SELECT * FROM staged_actions WHERE delivery = {id:UInt64}', { id });
  return countNewActions(store, id);
}

/** The known ones among these units, in the order in which their advertisers' rows are stored. */
export async function inStoredOrder(store: Store, source: string, unitIds: string[]): Promise<string[]> {
  const sql = `SELECT unit_id, argMax(bucket, advertiser_id) AS place FROM unit_facts
    WHERE source = {source:String} AND unit_id IN {ids:Array(String)} GROUP BY unit_id`;
  const found: { unit_id: string; place: number }[] = [];
  for (const ids of inChunks(unitIds)) found.push(...(await store.query<(typeof found)[0]>(sql, { source, ids })));
  return found.sort((a, b) => a.place - b.place).map(({ unit_id }) => unit_id);
}
