/** Who may call what. The main token may do everything; the other two may only read, or only send. */
import { hash, timingSafeEqual } from 'node:crypto';
import type { FastifyRequest, onRequestHookHandler } from 'fastify';

export type Access = 'main' | 'read' | 'send';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** Which token opens the route, beside the main one. Unless set, 'read' for a GET, and none for the rest. */
    access?: Access;
  }
}

const digest = (text: string): Buffer => hash('sha256', text, 'buffer');

/** Compares hashes, so that the time taken tells nothing of the secret, not even its length. */
export function isSecret(secret: string): (given: string) => boolean {
  const expected = digest(secret);
  return (given) => timingSafeEqual(digest(given), expected);
}

export const needsToken = (path: string): boolean => /^\/(v1|metrics)\b/.test(path);

/** By the route that matched, so that no spelling of a URL gets around it. */
function accessNeeded({ routeOptions, url, method }: FastifyRequest): Access | undefined {
  if (!needsToken(routeOptions.url ?? url)) return undefined;
  return routeOptions.config.access ?? (method === 'GET' || method === 'HEAD' ? 'read' : 'main');
}

export function checkTokens(tokens: Partial<Record<Access, string>>): onRequestHookHandler {
  const known = Object.entries(tokens).flatMap(([access, token]) => (token ? [{ access, is: isSecret(token) }] : []));
  return (request, reply, done) => {
    const needed = accessNeeded(request);
    if (!needed) return done();
    const given = /^Bearer +(.+)$/i.exec(request.headers.authorization ?? '')?.[1] ?? '';
    const held = known.find(({ is }) => is(given))?.access;
    if (held === 'main' || held === needed) return done();
    if (held) reply.code(403).send({ code: 'forbidden', message: `This token may only ${held}.` });
    else {
      const message = 'The token is missing or wrong. Send "Authorization: Bearer TOKEN".';
      reply.code(401).header('www-authenticate', 'Bearer').send({ code: 'unauthorized', message });
    }
  };
}
