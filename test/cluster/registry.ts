import Fastify from 'fastify';

/** Stands in for Confluent's schema registry, which is not on Maven Central. Confluent's own client accepts it. */
export async function startRegistry(login?: string) {
  const schemas = [];
  const registry = { url: '', status: 200, refused: 0, schemas, close: () => http.close() };
  const http = Fastify({ forceCloseConnections: true });
  http.addContentTypeParser('*', { parseAs: 'string' }, async (_, body) => JSON.parse(body));
  http.addHook('onRequest', async (request, reply) => {
    if (login && request.headers.authorization !== `Basic ${btoa(login)}`) return reply.code(401).send({});
    if (registry.status === 200) return;
    registry.refused++;
    return reply.code(registry.status).send('<html>down</html>');
  });
  http.post('/subjects/:subject/versions', async ({ params, body }) => {
    const known = schemas.findIndex(({ schema }) => schema === body.schema);
    const id = known + 1 || schemas.push({ ...body, ...params });
    return { ...schemas[id - 1], id, version: id };
  });
  for (const path of ['/schemas/ids/:id', '/subjects/:subject/versions/:id']) {
    http.get(path, async ({ params }, reply) => {
      return schemas[params.id - 1] ?? reply.code(404).send({ error_code: 40403, message: 'Schema not found' });
    });
  }
  registry.url = await http.listen({ host: '127.0.0.1', port: 0 });
  return registry;
}
