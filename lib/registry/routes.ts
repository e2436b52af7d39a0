import { about, byId, page, pageQuery, type Routes } from '../platform/http/routes.ts';
import { listModels, pin, promote, rollBack, unpin } from './jobs.ts';

const CHANGES = [
  ['promote', promote, 'Put this model into use, whatever the gate said'],
  ['pin', pin, 'Put this model into use, and let no challenger replace it'],
  ['unpin', unpin, 'Let challengers replace this champion again'],
  ['rollback', rollBack, 'Go back from this champion to the one before it'],
] as const;

export const modelRoutes: Routes = async (api, { ports }) => {
  api.get(
    '/v1/models',
    about('Models, newest first, with how each did at the gate', { querystring: pageQuery }),
    async ({ query: { limit, cursor } }) => {
      const models = await listModels(ports);
      return page(models.slice(models.findIndex(({ id }) => id === cursor?.[0]) + 1), limit, ({ id }) => [id]);
    },
  );

  for (const [verb, change, summary] of CHANGES) {
    api.post(`/v1/models/:id/${verb}`, about(summary, { params: byId }), ({ params }) => change(ports, params.id));
  }
};
