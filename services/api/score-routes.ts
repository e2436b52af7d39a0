import { z } from 'zod';
import { TASKS } from '../../lib/churn/settings.ts';
import { currentScore } from '../../lib/jobs/live.ts';
import { jsonSchemaOf } from '../../lib/records/json-schema.ts';
import { scoreSchema } from '../../schemas/generated.ts';
import type { Routes } from './routes.ts';

/** With the id in the path, it names a unit or an advertiser, and the model to ask. */
export const subjectQuery = z.object({
  source: z.string().optional(),
  level: z.enum(['unit', 'advertiser']).default('unit'),
  task: z.enum(TASKS).default('churn'),
});

export const scoreRoutes: Routes = async (api, { ports }) => {
  api.get<{ Params: { id: string }; Querystring: z.infer<typeof subjectQuery> }>(
    '/v1/scores/:id',
    {
      schema: {
        summary: "The newest score, with today's actions taken in",
        querystring: subjectQuery,
        response: { 200: jsonSchemaOf(scoreSchema) },
      },
    },
    ({ params, query }) => currentScore(ports, { ...query, id: params.id }),
  );
};
