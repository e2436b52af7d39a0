import { type Action, actionSchema } from '../../schemas/generated.ts';
import type { Zone } from '../records/zone.ts';
import type { Delivery } from './deliveries.ts';
import { columnsOf, type EncodedRows, long, money, nullable, rowEncoder, short } from './rows.ts';
import type { Store } from './store.ts';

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
