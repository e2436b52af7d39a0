/** One unit's or advertiser's score, and what can be asked of its intent. */
import * as z from 'zod';
import type { RecordSchema } from '../../../schemas/avro.ts';
import { type CandidateTag, candidateTagSchema, scoreSchema } from '../../../schemas/generated.ts';
import { about, BATCH_BYTES, byId, type Routes, text } from '../../platform/http/routes.ts';
import { jsonSchemaOf } from '../../records/json-schema.ts';
import { recordReader } from '../../records/reader.ts';
import { INDICATORS } from '../features/indicators.ts';
import { askWhatIf, intents, recommend } from '../intent/jobs.ts';
import { MOST_TAGS } from '../intent/recommend.ts';
import { TASKS } from '../model/settings.ts';
import { currentScore } from './live-jobs.ts';

/** With the id in the path, it names a unit or an advertiser, and the model to ask. */
export const subjectQuery = z.object({
  source: text,
  level: z.enum(['unit', 'advertiser']).default('unit'),
  task: z.enum(TASKS).default('churn'),
});
const subject = { params: byId, querystring: subjectQuery };

const intentsQuery = subjectQuery
  .omit({ source: true })
  .extend({ segments: z.coerce.number().int().min(2).max(12).optional() });
const whatIfBody = z.partialRecord(
  z.enum(INDICATORS),
  z.union([z.number(), z.literal('usual')], 'must be a factor, or "usual"'),
);
const tagsBody: RecordSchema = {
  type: 'record',
  name: 'Tags',
  doc: 'Candidate tags. With none, the answer is the objective alone.',
  fields: [{ name: 'tags', type: { type: 'array', items: candidateTagSchema }, default: [], maxItems: MOST_TAGS }],
};

/** The two POSTs only ask, so a token that may read may use them. */
export const scoreRoutes: Routes = async (api, { ports }) => {
  api.get(
    '/v1/scores/:id',
    about("The newest score, with today's actions taken in", {
      ...subject,
      response: { 200: jsonSchemaOf(scoreSchema) },
    }),
    ({ params, query }) => currentScore(ports, { ...query, ...params }),
  );
  api.get(
    '/v1/intents',
    about('Segments of intent, their map, and how well they predict', { querystring: intentsQuery }),
    ({ query }) => intents(ports, query),
  );
  api.post(
    '/v1/scores/:id/what-if',
    about('Risk and satisfaction, had some indicators been different', { ...subject, body: whatIfBody }, 'read'),
    ({ params, query, body }) => askWhatIf(ports, { ...query, ...params }, body),
  );

  const readTags = recordReader<{ tags: CandidateTag[] }>(tagsBody);
  const summary = "Rank candidate tags by a unit's intent, and give that as a bidding objective";
  api.post(
    '/v1/scores/:id/recommend',
    { ...about(summary, { ...subject, body: jsonSchemaOf(tagsBody) }, 'read'), bodyLimit: BATCH_BYTES },
    ({ params, query, body }) => recommend(ports, { ...query, ...params }, readTags(body ?? {}).tags),
  );
};
