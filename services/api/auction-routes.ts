import type { FastifyPluginAsync } from 'fastify';
import { z } from 'zod';
import { auctionRequestReader, storeFeedback } from '../../lib/jobs/auction-logs.ts';
import { rolloutReport, setShare } from '../../lib/jobs/auction-rollout.ts';
import { auditAuction, latestAudit, latestFrontier, traceFrontier } from '../../lib/jobs/auction-train.ts';
import { startAuctioneer } from '../../lib/jobs/auctioneer.ts';
import { jsonSchemaOf } from '../../lib/records/json-schema.ts';
import type { Service } from '../../lib/service/service.ts';
import { storeSink } from '../../lib/store/auctions.ts';
import {
  type AuctionLog,
  auctionRequestSchema,
  auctionResultSchema,
  type Feedback,
  feedbackSchema,
} from '../../schemas/generated.ts';
import { addBatchRoute } from './routes.ts';

/** Where logs and feedback go: the store, or in a cluster Kafka. */
export interface AuctionSink {
  logs(logs: AuctionLog[]): Promise<unknown>;
  feedback(feedback: Feedback[]): Promise<{ stored: number; duplicate: number }>;
}

/** Room for 10,000 candidates with long ids. */
const REQUEST_BYTES = 8 * 2 ** 20;

const fraction = z.number().min(0).max(1).optional();
const shareBody = z.strictObject({ share: fraction, guardrail: fraction });

export const auctionRoutes: FastifyPluginAsync<{ ports: Service; sink?: AuctionSink }> = async (
  api,
  { ports, sink },
) => {
  const auctioneer = sink
    ? startAuctioneer(ports, { pack: (logs) => logs, send: (packs) => Promise.all(packs.map(sink.logs)) })
    : startAuctioneer(ports, storeSink(ports.store));
  api.addHook('onClose', auctioneer.stop);

  const read = auctionRequestReader();
  const schema = {
    summary: 'Run one auction',
    body: jsonSchemaOf(auctionRequestSchema),
    response: { 200: jsonSchemaOf(auctionResultSchema) },
  };
  api.post('/v1/auctions', { schema, config: { access: 'send' }, bodyLimit: REQUEST_BYTES }, ({ body }) =>
    auctioneer.run(read(body)),
  );
  addBatchRoute<Feedback>(
    api,
    ports,
    'feedback',
    feedbackSchema,
    sink?.feedback ?? ((all) => storeFeedback(ports, all)),
  );

  const about = (summary: string, body?: z.ZodType) => ({ schema: { summary, ...(body && { body }) } });
  api.get(
    '/v1/auction',
    about('The champion, its share, its A/B test, and the latest audit and frontier'),
    async () => ({
      ...(await rolloutReport(ports)),
      exploration: ports.settings.auctionExploration,
      audit: (await latestAudit.read(ports.store)) ?? null,
      frontier: (await latestFrontier.read(ports.store)) ?? null,
    }),
  );
  api.post<{ Body: z.infer<typeof shareBody> }>(
    '/v1/auction/share',
    about("Set the champion's share of traffic, or the guardrail", shareBody),
    ({ body }) => setShare(ports, body),
  );
  api.post('/v1/auction/audit', about('Audit the mechanism in use, in some seconds'), () => auditAuction(ports));
  api.post('/v1/auction/frontier', about('Trace the frontier, in about a minute'), () => traceFrontier(ports));
};
