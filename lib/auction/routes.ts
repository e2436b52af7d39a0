/** The HTTP routes that run live auctions, and that report on and control the learned mechanism. */
import * as z from 'zod';
import { type AuctionLog, auctionRequestSchema, auctionResultSchema } from '../../schemas/generated.ts';
import { sum } from '../base/numbers.ts';
import { createLongWork, progressQuery } from '../platform/http/progress.ts';
import { acceptAvro, describeRoute, type Routes } from '../platform/http/routes.ts';
import { toJsonSchema } from '../records/json-schema.ts';
import { createStoreSink } from './logs/store.ts';
import { createAuctionRequestReader } from './logs/validate.ts';
import { METRICS, mapMetrics } from './metrics.ts';
import { reportAuction } from './report-jobs.ts';
import { reportTests, setShare } from './rollout/jobs.ts';
import { MAX_SETTLE_HOURS, SPLITS } from './rollout/splits.ts';
import { startAuctioneer } from './serving/jobs.ts';
import { createKafkaSink } from './serving/kafka-sink.ts';
import { auditAuction, traceFrontier, trainAuction } from './training/jobs.ts';

/** This leaves room for 10,000 candidates with long ids. */
const MAX_REQUEST_BYTES = 8 * 2 ** 20;
/** This leaves room for 10,000 each of candidates, slot weights and user features. */
const MAX_AVRO_ITEMS = 30_000;

const auctionParts = {
  description: 'The body may also be binary Avro of auction-request.avsc, with `Content-Type: application/avro`.',
  body: toJsonSchema(auctionRequestSchema),
  response: { 200: toJsonSchema(auctionResultSchema) },
};
const fraction = z.number().min(0).max(1).optional();
const shareParts = {
  body: z.strictObject({
    share: fraction,
    split: z.enum(SPLITS).optional(),
    guardrail: fraction,
    settle_hours: z.number().min(0).max(MAX_SETTLE_HOURS).optional(),
  }),
};

const trainingParts = {
  querystring: progressQuery,
  body: z.strictObject({
    weights: z
      .partialRecord(z.enum(METRICS), z.number().min(0))
      .refine((weights) => sum(Object.values(weights)) > 0, 'are all 0')
      .transform((weights) => mapMetrics((metric) => (weights[metric] ?? 0) / sum(Object.values(weights))))
      .optional(),
    protect: z.array(z.enum(METRICS)).optional(),
    tolerance: fraction,
  }),
};

/** Logs go straight to the store, unless a cluster passes `publishLogs` to send them through Kafka. */
export function createAuctionRoutes(publishLogs?: (logs: AuctionLog[]) => Promise<unknown>): Routes {
  return async (api, { context }) => {
    const sink = publishLogs ? createKafkaSink(publishLogs) : await createStoreSink(context.store);
    const auctioneer = startAuctioneer(context, sink);
    api.addHook('onClose', auctioneer.stop);

    const readRequest = createAuctionRequestReader();
    // A scope of its own keeps the other routes from reading their bodies as auction requests.
    await api.register(async (scope) => {
      acceptAvro(scope, auctionRequestSchema, MAX_AVRO_ITEMS);
      scope.post(
        '/v1/auctions',
        { ...describeRoute('Run one auction', auctionParts, 'send'), bodyLimit: MAX_REQUEST_BYTES },
        ({ body }) => auctioneer.run(readRequest(body)),
      );
    });
    api.get(
      '/v1/auction',
      describeRoute('The champion, its forecast, its share, its A/B test, and the latest reports'),
      () => reportAuction(context),
    );
    api.get('/v1/auction/tests', describeRoute('Every live test, newest first'), async () => ({
      items: await reportTests(context),
    }));
    api.post(
      '/v1/auction/share',
      describeRoute("Set the champion's share of traffic, the split or the guardrail", shareParts),
      ({ body }) => setShare(context, body),
    );
    api.post('/v1/auction/audit', describeRoute('Audit the mechanism in use, in some seconds'), () =>
      auditAuction(context),
    );
    const runTraining = createLongWork(context, "The auction's training");
    api.post(
      '/v1/auction/train',
      describeRoute('Learn a mechanism from the stored logs, and keep this objective', trainingParts),
      ({ query, body }, reply) => runTraining(query, reply, (progress) => trainAuction(context, { ...body, progress })),
    );
    api.post(
      '/v1/auction/frontier',
      describeRoute('Trace the frontier, in some seconds', { querystring: progressQuery }),
      ({ query }, reply) => runTraining(query, reply, (progress) => traceFrontier(context, { progress })),
    );
  };
}

export const auctionRoutes = createAuctionRoutes();
