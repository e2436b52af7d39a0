/** Who may call what. The main token may do everything; the other two may only read, or only send. */
import { createHash, timingSafeEqual } from 'node:crypto';
import type { FastifyRequest, onRequestHookHandler } from 'fastify';

export type Access = 'main' | 'read' | 'send';
export type Tokens = Partial<Record<Access, string>>;

declare module 'fastify' {
  interface FastifyContextConfig {
    /** Which token opens the route, beside the main one. Unless set, 'read' for a GET, and none for the rest. */
    access?: Access;
  }
}

/** Hashed, so that the comparison takes the same time whatever the length. */
const digest = (token: string): Buffer => createHash('sha256').update(token).digest();

export const needsToken = (path: string): boolean => /^\/(v1|metrics)\b/.test(path);

/** By the route that matched, so that no spelling of a URL gets around it. */
function accessNeeded({ routeOptions, url, method }: FastifyRequest): Access | undefined {
  if (!needsToken(routeOptions.url ?? url)) return undefined;
  return routeOptions.config.access ?? (method === 'GET' || method === 'HEAD' ? 'read' : 'main');
}

export function checkTokens(tokens: Tokens): onRequestHookHandler {
  const known = Object.entries(tokens).flatMap(([access, token]) => (token ? [{ access, hash: digest(token) }] : []));
  return (request, reply, done) => {
    const needed = accessNeeded(request);
    if (!needed) return done();
    const given = digest(/^Bearer +(.+)$/i.exec(request.headers.authorization ?? '')?.[1] ?? '');
    const held = known.filter(({ hash }) => timingSafeEqual(hash, given)).map(({ access }) => access);
    if (held.includes('main') || held.includes(needed)) return done();
    if (held.length > 0) reply.code(403).send({ code: 'forbidden', message: `This token may only ${held[0]}.` });
    else {
      const message = 'The token is missing or wrong. Send "Authorization: Bearer TOKEN".';
      reply.code(401).header('www-authenticate', 'Bearer').send({ code: 'unauthorized', message });
    }
  };
}
