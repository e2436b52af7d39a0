/** The HTTP routes that run live auctions, and that report on and control the learned mechanism. */
import * as z from 'zod';
import { type AuctionLog, auctionRequestSchema, auctionResultSchema } from '../../schemas/generated.ts';
import { acceptAvro, describeRoute, type Routes } from '../platform/http/routes.ts';
import { toJsonSchema } from '../records/json-schema.ts';
import { createStoreSink } from './logs/store.ts';
import { createAuctionRequestReader } from './logs/validate.ts';
import { reportRollout, reportTests, setShare } from './rollout/jobs.ts';
import { MAX_SETTLE_HOURS, SPLITS } from './rollout/splits.ts';
import { startAuctioneer } from './serving/jobs.ts';
import { auditAuction, latestAudit, latestFrontier, traceFrontier } from './training/jobs.ts';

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

/** Logs go straight to the store, unless a cluster passes `publishLogs` to send them through Kafka. */
export function createAuctionRoutes(publishLogs?: (logs: AuctionLog[]) => Promise<unknown>): Routes {
  return async (api, { context }) => {
    const { store, settings } = context;
    const auctioneer = publishLogs
      ? startAuctioneer(context, { encode: (logs) => logs, send: (chunks) => Promise.all(chunks.map(publishLogs)) })
      : startAuctioneer(context, await createStoreSink(store));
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
      describeRoute('The champion, its share, its A/B test, and the latest reports'),
      async () => ({
        ...(await reportRollout(context)),
        exploration: settings.auctionExploration,
        audit: (await latestAudit.read(store)) ?? null,
        frontier: (await latestFrontier.read(store)) ?? null,
      }),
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
    api.post('/v1/auction/frontier', describeRoute('Trace the frontier, in about a minute'), () =>
      traceFrontier(context),
    );
  };
}

export const auctionRoutes = createAuctionRoutes();
