/** Checks bearer tokens. The main token may do everything, and the other two may only read or only send. */
import { hash, timingSafeEqual } from 'node:crypto';
import type { FastifyRequest, onRequestHookHandler } from 'fastify';
import type { Actor } from '../../base/roles.ts';
import { verifyToken } from './signed-tokens.ts';

export type Access = 'main' | 'manage' | 'read' | 'send';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** The token that may call the route besides the main one. The default is 'read' for a GET, and otherwise none. */
    access?: Access;
  }
  interface FastifyRequest {
    /** Who sent the request. Every route under /v1 has one. */
    actor: Actor;
  }
}

const digest = (text: string): Buffer => hash('sha256', text, 'buffer');

/** Returns a constant-time comparison. It compares hashes, so that not even the secret's length leaks. */
export function createSecretMatcher(secret: string): (given: string) => boolean {
  const expected = digest(secret);
  return (given) => timingSafeEqual(digest(given), expected);
}

export const needsToken = (path: string): boolean => /^\/(v1|metrics)\b/.test(path);

/** This goes by the route that matched, so that no other encoding of a URL can bypass the check. */
function findRequiredAccess({ routeOptions, url, method }: FastifyRequest): Access | undefined {
  if (!needsToken(routeOptions.url ?? url)) return undefined;
  return routeOptions.config.access ?? (method === 'GET' || method === 'HEAD' ? 'read' : 'main');
}

export const readBearerToken = ({ headers }: FastifyRequest): string =>
  /^Bearer +(.+)$/i.exec(headers.authorization ?? '')?.[1] ?? '';

export function checkTokens(tokens: Partial<Record<Access, string>>): onRequestHookHandler {
  const known = Object.entries(tokens).flatMap(([access, token]) =>
    token ? [{ access, matches: createSecretMatcher(token) }] : [],
  );
  return (request, reply, done) => {
    const needed = findRequiredAccess(request);
    if (!needed) return done();
    const given = readBearerToken(request);
    const isSigned = tokens.main && verifyToken(tokens.main, given);
    const granted = isSigned ? 'main' : known.find(({ matches }) => matches(given))?.access;
    request.actor = { name: `${granted} token`, role: granted === 'main' ? 'admin' : 'viewer', owners: [] };
    if (granted === 'main' || granted === needed) return done();
    if (granted) reply.code(403).send({ code: 'forbidden', message: `This token may only ${granted}.` });
    else {
      const message = 'The token is missing, wrong or expired. Send "Authorization: Bearer TOKEN".';
      reply.code(401).header('www-authenticate', 'Bearer').send({ code: 'unauthorized', message });
    }
  };
}
