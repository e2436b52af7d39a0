/** The routes about people, and what sessions and the audit log add to every other route. */
import { fastifyPlugin } from 'fastify-plugin';
import * as z from 'zod';
import { describeRoute, type Routes } from '../platform/http/routes.ts';
import { MAX_TEXT_LENGTH } from '../records/reader.ts';
import { auditLogRoutes, auditRoutes } from './audit-routes.ts';
import { sessionRoutes, signInRoutes } from './session-routes.ts';
import { listPeople, mapOwners, resumeSession } from './store.ts';

const MAX_OWNERS = 1000;

const name = z.string().trim().min(1).max(MAX_TEXT_LENGTH);
const mapping = { params: z.object({ name }), body: z.strictObject({ owners: z.array(name).max(MAX_OWNERS) }) };

/** Makes a service accept sessions and audit its changes. It must come before the service's routes. */
export function createPeopleHooks(feeds: string[]): Routes {
  const addHooks: Routes = async (api, { context }) => {
    api.decorate('resumeSession', (session) => resumeSession(context.store, session));
    api.addHook('onRoute', auditRoutes(context, feeds));
  };
  // Without this wrapper, Fastify would keep the hooks within the plugin.
  return fastifyPlugin(addHooks);
}

export const peopleRoutes: Routes = async (api, { context }) => {
  for (const routes of [signInRoutes, sessionRoutes, auditLogRoutes]) await api.register(routes, { context });
  api.get('/v1/people', describeRoute('Everyone who has signed in or has owners', {}, 'main'), async () => ({
    items: await listPeople(context.store),
  }));
  api.post('/v1/people/:name/owners', describeRoute("Replace a person's owners", mapping), ({ params, body }) =>
    mapOwners(context.store, params.name, body.owners),
  );
};
