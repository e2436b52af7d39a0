/** Raises an alert about the entries that the outbox has given up on, so that none is dropped in silence. */
import type { Alert } from '../../../schemas/alert.ts';
import { DAY_MS } from '../../base/day.ts';
import { pluralize } from '../../base/format.ts';
import { putState, readState } from '../../platform/clickhouse/key-value.ts';
import type { ServiceContext } from '../../platform/process/service.ts';
import { buildAlertId } from '../alert.ts';
import { insertAlerts } from '../store.ts';
import type { Destination } from './destination.ts';
import { RETRY_DAYS, summarizeUndelivered, type Undelivered } from './store.ts';

function buildDeliveryAlert({ name, topic }: Destination, { count, first, last }: Undelivered, now: number): Alert {
  const entries = pluralize(count, topic.schema.name.toLowerCase());
  const period = `${first.slice(0, 16)}Z to ${last.slice(0, 16)}Z`;
  return {
    id: buildAlertId('delivery', name, first),
    kind: 'delivery',
    time: new Date(now).toISOString(),
    source: '',
    message: `Delivery to ${name} was given up after ${RETRY_DAYS} days for ${entries}, from ${period}. Nothing is deleted: see the console or the API.`,
  };
}

/** Reports the entries whose retries have run out since the last report, at most once a day. */
export async function reportUndelivered(
  { store, log }: ServiceContext,
  destination: Destination,
  now = Date.now(),
): Promise<void> {
  const { name, topic } = destination;
  const key = `undelivered/${name}`;
  const through = now - RETRY_DAYS * DAY_MS;
  const after = await readState<number>(store, key);
  // What had expired before the destination was added was never meant for it.
  if (after === undefined) return putState(store, key, through);
  if (through - after < DAY_MS) return;
  const undelivered = await summarizeUndelivered(store, topic, { destination: name, after, through });
  if (undelivered.count > 0) {
    await insertAlerts(store, [buildDeliveryAlert(destination, undelivered, now)], true);
    log.error({ destination: name, ...undelivered }, 'gave up delivering');
  }
  await putState(store, key, through);
}
