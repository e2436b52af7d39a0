import type { FastifyInstance } from 'fastify';
import * as z from 'zod';
import {
  type AuctionLog,
  auctionRequestSchema,
  auctionResultSchema,
  type Feedback,
  feedbackSchema,
} from '../../schemas/generated.ts';
import { about, addBatchRoute, type Routes, readBody } from '../platform/http/routes.ts';
import { jsonSchemaOf } from '../records/json-schema.ts';
import { auctionScanner } from '../records/scan-auction.ts';
import { storeFeedback } from './logs/jobs.ts';
import { storeSink } from './logs/store.ts';
import { auctionRequestReader } from './logs/validate.ts';
import { rolloutReport, setShare } from './rollout/jobs.ts';
import { type Auctioneer, startAuctioneer } from './serving/jobs.ts';
import { auditAuction, latestAudit, latestFrontier, traceFrontier } from './training/jobs.ts';

/** Where logs and feedback go in a cluster, in place of the store. */
export interface AuctionSink {
  logs(logs: AuctionLog[]): Promise<unknown>;
  feedback(feedback: Feedback[]): Promise<{ stored: number; duplicate: number }>;
}

/** Room for 10,000 candidates with long ids. */
const bodyLimit = 8 * 2 ** 20;
const fraction = z.number().min(0).max(1).optional();

/** This route takes its body as bytes, so it needs a scope of its own. */
function addLiveRoute(scope: FastifyInstance, auctioneer: Auctioneer): void {
  const read = auctionRequestReader();
  const scan = auctionScanner(read);
  const parts = { body: jsonSchemaOf(auctionRequestSchema), response: { 200: jsonSchemaOf(auctionResultSchema) } };
  scope.removeAllContentTypeParsers();
  scope.addContentTypeParser('*', { parseAs: 'buffer' }, (_, body, done) => done(null, body));
  scope.post<{ Body?: Buffer }>('/v1/auctions', { ...about('Run one auction', parts, 'send'), bodyLimit }, ({ body }) =>
    auctioneer.run((body && scan(body)) ?? read(body && readBody(body))),
  );
}

export const auctionRoutesTo =
  (sink?: AuctionSink): Routes =>
  async (api, { ports }) => {
    const { store, settings } = ports;
    const auctioneer = sink
      ? startAuctioneer(ports, { pack: (logs) => logs, send: (packs) => Promise.all(packs.map(sink.logs)) })
      : startAuctioneer(ports, storeSink(store));
    api.addHook('onClose', auctioneer.stop);
    api.register(async (scope) => addLiveRoute(scope, auctioneer));
    const keepFeedback = sink?.feedback ?? ((feedback: Feedback[]) => storeFeedback(ports, feedback));
    addBatchRoute(api, ports, 'feedback', feedbackSchema, keepFeedback);

    api.get('/v1/auction', about('The champion, its share, its A/B test, and the latest reports'), async () => ({
      ...(await rolloutReport(ports)),
      exploration: settings.auctionExploration,
      audit: (await latestAudit.read(store)) ?? null,
      frontier: (await latestFrontier.read(store)) ?? null,
    }));
    const body = z.strictObject({ share: fraction, guardrail: fraction });
    api.post('/v1/auction/share', about("Set the champion's share of traffic, or the guardrail", { body }), (request) =>
      setShare(ports, request.body),
    );
    api.post('/v1/auction/audit', about('Audit the mechanism in use, in some seconds'), () => auditAuction(ports));
    api.post('/v1/auction/frontier', about('Trace the frontier, in about a minute'), () => traceFrontier(ports));
  };

export const auctionRoutes = auctionRoutesTo();
