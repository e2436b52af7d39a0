/** The routes that use intent: segments of the market, what-if questions and tag recommendations. */
import * as z from 'zod';
import type { RecordSchema } from '../../../schemas/avro.ts';
import { type CandidateTag, candidateTagSchema } from '../../../schemas/generated.ts';
import { describeRoute, idParams, MAX_BATCH_BYTES, type Routes } from '../../platform/http/routes.ts';
import { toJsonSchema } from '../../records/json-schema.ts';
import { recordReader } from '../../records/reader.ts';
import { INDICATORS } from '../features/indicators.ts';
import { subjectQuery } from '../scoring/routes.ts';
import { computeIntents, computeWhatIf, recommend } from './jobs.ts';
import { MAX_TAGS } from './recommend.ts';

const MAX_SEGMENTS = 12;

const subject = { params: idParams, querystring: subjectQuery };

const intentsQuery = subjectQuery
  .omit({ source: true })
  .extend({ segments: z.coerce.number().int().min(2).max(MAX_SEGMENTS).optional() });

const whatIfBody = z.partialRecord(
  z.enum(INDICATORS),
  z.union([z.number(), z.literal('usual')], 'must be a factor, or "usual"'),
);

const tagsBody: RecordSchema = {
  type: 'record',
  name: 'Tags',
  doc: 'Candidate tags. With none, the answer is the objective alone.',
  fields: [{ name: 'tags', type: { type: 'array', items: candidateTagSchema }, default: [], maxItems: MAX_TAGS }],
};

/** The two POST routes change nothing, so the read-only token may use them. */
export const intentRoutes: Routes = async (api, { context }) => {
  api.get(
    '/v1/intents',
    describeRoute('Segments of intent, their map, and how well they predict', { querystring: intentsQuery }),
    ({ query }) => computeIntents(context, query),
  );
  api.post(
    '/v1/scores/:id/what-if',
    describeRoute(
      'Risk and satisfaction, had some indicators been different',
      { ...subject, body: whatIfBody },
      'read',
    ),
    ({ params, query, body }) => computeWhatIf(context, { ...query, ...params }, body),
  );

  const readTags = recordReader<{ tags: CandidateTag[] }>(tagsBody);
  const summary = "Rank candidate tags by a unit's intent, and give that as a bidding objective";
  api.post(
    '/v1/scores/:id/recommend',
    { ...describeRoute(summary, { ...subject, body: toJsonSchema(tagsBody) }, 'read'), bodyLimit: MAX_BATCH_BYTES },
    ({ params, query, body }) => recommend(context, { ...query, ...params }, readTags(body ?? {}).tags),
  );
};
