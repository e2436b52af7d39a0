/** The routes that list models and let an operator change the champion. */

import { pageQuery, toPage } from '../platform/http/pagination.ts';
import { describeRoute, idParams, type Routes } from '../platform/http/routes.ts';
import { listModels, pin, promote, rollBack, unpin } from './jobs.ts';

const OVERRIDES = [
  ['promote', promote, 'Put this model into use, whatever the gate said'],
  ['pin', pin, 'Put this model into use, and let no challenger replace it'],
  ['unpin', unpin, 'Let challengers replace this champion again'],
  ['rollback', rollBack, 'Go back from this champion to the one before it'],
] as const;

export const registryRoutes: Routes = async (api, { context }) => {
  api.get(
    '/v1/models',
    describeRoute('Models, newest first, with how each did at the gate', { querystring: pageQuery }),
    async ({ query: { limit, cursor } }) => {
      const models = await listModels(context);
      const start = models.findIndex(({ id }) => id === cursor?.[0]) + 1;
      return toPage(models.slice(start), limit, ({ id }) => [id]);
    },
  );

  for (const [verb, override, summary] of OVERRIDES) {
    api.post(`/v1/models/:id/${verb}`, describeRoute(summary, { params: idParams }), ({ params }) =>
      override(context, params.id),
    );
  }
};
