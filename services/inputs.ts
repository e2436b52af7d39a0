/** What arrives by Kafka, and the handler of each. They are the handlers that files and HTTP use. */

import { appendAuctionLogs, appendFeedback } from '../lib/auction/logs/store.ts';
import { auctionFault } from '../lib/auction/logs/validate.ts';
import { parseDay } from '../lib/base/day.ts';
import { UserError } from '../lib/base/errors.ts';
import { rescoreAndAlert } from '../lib/churn/scoring/live-jobs.ts';
import { putRedemptions } from '../lib/coupons/store.ts';
import { closeDay, notOverYet } from '../lib/ingest/days/jobs.ts';
import { DEFAULT_SOURCE } from '../lib/ingest/deliveries.ts';
import { appendActions, appendReports } from '../lib/ingest/jobs.ts';
import type { Input } from '../lib/platform/kafka/intake.ts';
import type { StreamSettings } from '../lib/platform/kafka/settings.ts';
import type { Service } from '../lib/platform/process/service.ts';
import { parseMapping } from '../lib/records/mapping.ts';
import { recordReader } from '../lib/records/reader.ts';
import type { RecordSchema } from '../schemas/avro.ts';
import * as records from '../schemas/generated.ts';

/** A day closes only once these topics have been read up to where they ended. */
export const DAY_INPUTS = ['reports', 'actions'];
/** The auction learns only then, since feedback that Kafka still holds would count as no click. */
export const AUCTION_INPUTS = ['auctions', 'feedback'];

export function inputsOf(service: Service, settings: StreamSettings): Record<'ingest' | 'auction-log', Input[]> {
  function input<Value>(
    name: string,
    schema: RecordSchema,
    store: (values: Value[]) => Promise<unknown>,
    faultOf?: (value: Value) => string | undefined,
  ): Input {
    const mapping = parseMapping(settings.mappingOf(name));
    const unknown = Object.keys(mapping).find((field) => !schema.fields.some((each) => each.name === field));
    if (unknown)
      throw new UserError('usage', `The mapping for ${name} sets "${unknown}", which is not one of their fields.`);
    const readFields = recordReader<Value>(schema, { timeZone: service.settings.timeZone, mapping });
    function read(raw: unknown): Value {
      const value = readFields(raw);
      const fault = faultOf?.(value);
      if (fault) throw new UserError('invalid', fault);
      return value;
    }
    return { name, schema, read, store };
  }

  async function receiveActions(actions: records.Action[]): Promise<void> {
    const stopClock = service.metrics.actionSeconds.startTimer();
    await appendActions(service, actions);
    await rescoreAndAlert(service, actions);
    stopClock();
  }

  async function closeDays(closes: records.DayClose[]): Promise<void> {
    for (const { source, date } of closes) await closeDay(service, source ?? DEFAULT_SOURCE, parseDay(date));
  }

  return {
    ingest: [
      input<records.Report>('reports', records.reportSchema, (reports) => appendReports(service, reports)),
      input('actions', records.actionSchema, receiveActions),
      input('closes', records.dayCloseSchema, closeDays, ({ date }) => notOverYet(service.settings, parseDay(date))),
      input<records.Redemption>('redemptions', records.redemptionSchema, (some) => putRedemptions(service.store, some)),
    ],
    'auction-log': [
      input<records.AuctionLog>(
        'auctions',
        records.auctionLogSchema,
        (logs) => appendAuctionLogs(service.store, logs),
        auctionFault,
      ),
      input<records.Feedback>('feedback', records.feedbackSchema, (feedback) =>
        appendFeedback(service.store, feedback),
      ),
    ],
  };
}
