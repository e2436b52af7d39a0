/** Writes every request that changed something to the audit log, and lists that log. */
import { isPlainObject } from 'es-toolkit';
import type { FastifyRequest, onRouteHookHandler, onSendAsyncHookHandler } from 'fastify';
import { pageQuery, toPage } from '../platform/http/pagination.ts';
import { describeRoute, optionalText, type Routes } from '../platform/http/routes.ts';
import { needsToken, resolveAccess } from '../platform/http/tokens.ts';
import type { ServiceContext } from '../platform/process/service.ts';
import { withoutNoteField } from './audit.ts';
import { appendAuditEntry, listAuditEntries } from './audit-store.ts';

async function recordRequest({ store, log }: ServiceContext, request: FastifyRequest): Promise<void> {
  const { actor, method, routeOptions, params, query, body } = request;
  // How the answer was sent is no part of the change.
  const { progress: _, ...parameters } = query as Record<string, unknown>;
  const details = withoutNoteField({ ...parameters, ...(isPlainObject(body) && body), ...(params as object) });
  if (details.dry_run) return;
  const change = { actor: actor.name, action: `${method} ${routeOptions.url}`, failed: false };
  const summary = routeOptions.schema?.summary ?? '';
  // The change has been made, so the request must not be answered as if it had failed.
  await appendAuditEntry(store, { ...change, summary, details }).catch((err) =>
    log.error({ err, ...change }, 'a change is missing from the audit log'),
  );
}

/** `feeds` names the routes that take a stream of records, such as "reports". Those are data, and not decisions. */
export function auditRoutes(context: ServiceContext, feeds: string[]): onRouteHookHandler {
  const record: onSendAsyncHookHandler = async (request, reply) => {
    if (reply.statusCode >= 300) return;
    if (!request.pendingWork) return recordRequest(context, request);
    // A failure is reported in the streamed answer, and has changed nothing.
    request.pendingWork.then(
      () => recordRequest(context, request),
      () => {},
    );
  };
  return (route) => {
    const [method] = [route.method].flat();
    const onlyReads = method === 'GET' || method === 'HEAD' || resolveAccess(method, route.config?.access) === 'read';
    if (onlyReads || !needsToken(route.url) || feeds.some((feed) => route.url === `/v1/${feed}`)) return;
    route.onSend = [route.onSend ?? [], record].flat() as onSendAsyncHookHandler[];
  };
}

export const auditLogRoutes: Routes = async (api, { context: { store } }) => {
  const querystring = pageQuery.extend({ search: optionalText });
  api.get(
    '/v1/audit',
    describeRoute('Who changed what, newest first', { querystring }, 'main'),
    async ({ query: { limit, ...filter } }) =>
      toPage(await listAuditEntries(store, { ...filter, limit: limit + 1 }), limit, ({ time, id }) => [time, id]),
  );
};
