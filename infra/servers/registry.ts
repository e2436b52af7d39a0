/** Stands in for Confluent's schema registry, which is not on Maven Central. Confluent's own client accepts it. */
import Fastify from 'fastify';

export async function startRegistry(login?: string) {
  const schemas: Array<{ schema: string }> = [];
  const http = Fastify({ forceCloseConnections: true });
  /** Set `status` to make it refuse every request. */
  const registry = { url: '', status: 200, refused: 0, schemas, kill: () => http.close() };
  http.addContentTypeParser('*', { parseAs: 'string' }, http.getDefaultJsonParser('error', 'error'));
  http.addHook('onRequest', async (request, reply) => {
    if (login && request.headers.authorization !== `Basic ${btoa(login)}`) return reply.code(401).send({});
    if (registry.status === 200) return;
    registry.refused++;
    return reply.code(registry.status).send('<html>down</html>');
  });
  http.post<{ Body: { schema: string } }>('/subjects/:subject/versions', async ({ params, body }) => {
    const id = schemas.findIndex(({ schema }) => schema === body.schema) + 1 || schemas.push(body);
    return Object.assign({ id, version: id }, body, params);
  });
  for (const path of ['/schemas/ids/:id', '/subjects/:subject/versions/:id']) {
    http.get<{ Params: { id: number } }>(path, async ({ params }, reply) => {
      return schemas[params.id - 1] ?? reply.code(404).send({ error_code: 40403, message: 'Schema not found' });
    });
  }
  registry.url = await http.listen({ host: '127.0.0.1', port: 0 });
  return registry;
}
