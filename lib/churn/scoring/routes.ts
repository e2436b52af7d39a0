/** The route that scores one unit or advertiser. */
import * as z from 'zod';
import { withCurrency } from '../../../schemas/avro.ts';
import { scoreSchema } from '../../../schemas/generated.ts';
import { loadReportingCurrency } from '../../platform/clickhouse/reporting-currency.ts';
import { describeRoute, idParams, optionalText, type Routes } from '../../platform/http/routes.ts';
import { toJsonSchema } from '../../records/json-schema.ts';
import { TASKS } from '../model/settings.ts';
import { computeCurrentScore } from './subject-jobs.ts';

/** Together with the id in the path, this names a unit or an advertiser, and the target to score it for. */
export const subjectQuery = z.object({
  source: optionalText,
  level: z.enum(['unit', 'advertiser']).default('unit'),
  task: z.enum(TASKS).default('churn'),
});

export const scoreRoutes: Routes = async (api, { context }) => {
  api.get(
    '/v1/scores/:id',
    describeRoute("The newest score, with today's actions taken in", {
      params: idParams,
      querystring: subjectQuery,
      response: { 200: toJsonSchema(withCurrency(scoreSchema)) },
    }),
    async ({ params, query }) => ({
      ...(await computeCurrentScore(context, { ...query, ...params })),
      currency: await loadReportingCurrency(context.store),
    }),
  );
};
