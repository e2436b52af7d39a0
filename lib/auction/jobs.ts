/** The auction's recurring jobs, and the records that it takes in. */
import { type AuctionLog, auctionLogSchema, type Feedback, feedbackSchema } from '../../schemas/generated.ts';
import type { ImportKind } from '../ingest/imports/store.ts';
import type { Input } from '../platform/inputs/input.ts';
import type { RecurringJob } from '../platform/queue/job.ts';
import { trimBuffer } from './logs/buffer-store.ts';
import { appendAuctionLogs, appendFeedback, encodeImportedLogs, publishAuctions, storeFeedback } from './logs/store.ts';
import { createAuctionReader, validateAuction } from './logs/validate.ts';
import { checkGuardrail, finalizeTests, syncRollout } from './rollout/jobs.ts';
import { isMeasuring } from './rollout/rollout.ts';
import { retrainAuction } from './training/jobs.ts';

const MAX_GUARDRAIL_SECONDS = 30;

/** Both jobs wait for the inputs, because feedback that Kafka still holds would count as no click. */
export const auctionJobs: RecurringJob[] = [
  {
    name: 'guard-revenue',
    service: 'scorer',
    everySeconds: (settings) => Math.min(MAX_GUARDRAIL_SECONDS, 60 * settings.auctionRetrainMinutes),
    waitFor: ['auctions', 'feedback'],
    run: checkGuardrail,
  },
  {
    name: 'retrain-auction',
    service: 'trainer',
    everySeconds: (settings) => 60 * settings.auctionRetrainMinutes,
    waitFor: ['auctions', 'feedback'],
    async run(context) {
      const { store, settings } = context;
      await context.caughtUp();
      await finalizeTests(context);
      if (settings.auctionBuffer) await trimBuffer(store, settings.auctionBuffer);
      if (!isMeasuring(await syncRollout(store))) await retrainAuction(context);
    },
  },
];

const logInput: Input<AuctionLog> = {
  name: 'auctions',
  schema: auctionLogSchema,
  service: 'auction-log',
  kafkaOnly: true,
  validate: (logs) => logs.map((log) => validateAuction(log)),
  async store({ store }, logs) {
    await appendAuctionLogs(store, logs);
    return { stored: logs.length, duplicate: 0 };
  },
};

export const feedbackInput: Input<Feedback> = {
  name: 'feedback',
  schema: feedbackSchema,
  service: 'auction-log',
  async store({ store }, feedback, transport) {
    if (transport === 'http') return storeFeedback(store, feedback);
    await appendFeedback(store, feedback);
    return { stored: feedback.length, duplicate: 0 };
  },
};

export const auctionInputs: Input[] = [logInput, feedbackInput];

const logImportKind: ImportKind<AuctionLog> = {
  name: 'auctions',
  schema: auctionLogSchema,
  nested: { marker: 'candidates', createReader: (options) => createAuctionReader(auctionLogSchema, options) },
  encode: (logs, delivery) => encodeImportedLogs(logs, delivery.id),
  publish: (store, { id }) => publishAuctions(store, id),
};

export const auctionImportKinds: ImportKind[] = [logImportKind];
