import { z } from 'zod';
import { INDICATORS } from '../../lib/churn/indicators.ts';
import { MOST_TAGS } from '../../lib/churn/recommend.ts';
import { askWhatIf, intents, recommend } from '../../lib/jobs/intent.ts';
import { jsonSchemaOf } from '../../lib/records/json-schema.ts';
import { recordReader } from '../../lib/records/reader.ts';
import type { RecordSchema } from '../../schemas/avro.ts';
import { type CandidateTag, candidateTagSchema } from '../../schemas/generated.ts';
import type { Routes } from './routes.ts';
import { subjectQuery } from './score-routes.ts';

type AboutSubject = { Params: { id: string }; Querystring: z.infer<typeof subjectQuery> };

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
export const intentRoutes: Routes = async (api, { ports }) => {
  const asking = (summary: string, body: object) => ({
    config: { access: 'read' as const },
    schema: { summary, querystring: subjectQuery, body },
  });
  const readTags = recordReader<{ tags: CandidateTag[] }>(tagsBody);

  api.get<{ Querystring: z.infer<typeof intentsQuery> }>(
    '/v1/intents',
    { schema: { summary: 'Segments of intent, their map, and how well they predict', querystring: intentsQuery } },
    ({ query }) => intents(ports, query),
  );
  api.post<AboutSubject & { Body: z.infer<typeof whatIfBody> }>(
    '/v1/scores/:id/what-if',
    asking('Risk and satisfaction, had some indicators been different', whatIfBody),
    ({ params, query, body }) => askWhatIf(ports, { ...query, ...params }, body),
  );
  api.post<AboutSubject>(
    '/v1/scores/:id/recommend',
    {
      ...asking("Rank candidate tags by a unit's intent, and give that as a bidding objective", jsonSchemaOf(tagsBody)),
      bodyLimit: 32 * 2 ** 20,
    },
    ({ params, query, body }) => recommend(ports, { ...query, ...params }, readTags(body ?? {}).tags),
  );
};
