/** Finds who sent a request from its bearer token, and refuses the request unless they may call its route. */
import { hash, randomUUID, timingSafeEqual } from 'node:crypto';
import type { FastifyReply, FastifyRequest, onRequestHookHandler } from 'fastify';
import { type Actor, hasRole, type Role } from '../../base/roles.ts';
import type { Settings } from '../process/settings.ts';
import { issueToken, verifyToken } from './signed-tokens.ts';

/** The least role that each kind of route needs. The send token has no role, and opens only the `send` routes. */
const ROLE_BY_ACCESS = { read: 'viewer', manage: 'manager', main: 'admin', send: 'admin' } as const;

export type Access = keyof typeof ROLE_BY_ACCESS;

type Tokens = Pick<Settings, 'token' | 'readToken' | 'sendToken'>;

/** What a session's token claims. */
export interface Session {
  id: string;
  name: string;
  role: Role;
  /** A link is a short session, which can be exchanged once for a long one. */
  isLink?: boolean;
}

declare module 'fastify' {
  interface FastifyContextConfig {
    /** The default is 'read' for a GET, and otherwise 'main'. */
    access?: Access;
  }
  interface FastifyRequest {
    /** Who sent the request. Every route under /v1 has one. */
    actor: Actor;
    /** It is absent if a program sent the request, with a token from the settings. */
    session?: Session;
  }
  interface FastifyInstance {
    /** Resolves to nothing if the session has been ended. A service that lacks this accepts no session. */
    resumeSession?(session: Session): Promise<Actor | undefined>;
  }
}

const digest = (text: string): Buffer => hash('sha256', text, 'buffer');

/** Returns a constant-time comparison. It compares hashes, so that not even the secret's length leaks. */
export function createSecretMatcher(secret: string): (given: string) => boolean {
  const expected = digest(secret);
  return (given) => timingSafeEqual(digest(given), expected);
}

export const needsToken = (path: string): boolean => /^\/(v1|metrics)\b/.test(path);

export const resolveAccess = (method: string, access?: Access): Access =>
  access ?? (method === 'GET' || method === 'HEAD' ? 'read' : 'main');

/** A session may have been started with either token, so changing either of them ends it. */
const buildSessionSecret = ({ token, readToken = '' }: Tokens): string => `${token} ${readToken}`;

export const issueSession = (tokens: Tokens, kind: 'session' | 'person', { name, role }: Omit<Session, 'id'>): string =>
  issueToken(buildSessionSecret(tokens), kind, Date.now(), { id: randomUUID(), name, role });

export const issueLink = (tokens: Tokens, now = Date.now()): string =>
  issueToken(buildSessionSecret(tokens), 'link', now, {
    id: randomUUID(),
    name: 'main token',
    role: 'admin',
    isLink: true,
  });

function refuseUnknown(reply: FastifyReply): void {
  const message = 'The token is missing, wrong or expired. Send "Authorization: Bearer TOKEN".';
  reply.code(401).header('www-authenticate', 'Bearer').send({ code: 'unauthorized', message });
}

const forbid = (reply: FastifyReply, message: string): void =>
  void reply.code(403).send({ code: 'forbidden', message });

const readBearerToken = ({ headers }: FastifyRequest): string =>
  /^Bearer +(.+)$/i.exec(headers.authorization ?? '')?.[1] ?? '';

/** A program's token is checked without the store and without a promise, because every auction passes through here. */
export function checkTokens(tokens: Tokens): onRequestHookHandler {
  const { token: main, readToken: read, sendToken: send } = tokens;
  const known = Object.entries({ main, read, send }).flatMap(([access, token]) =>
    token ? [{ access, matches: createSecretMatcher(token) }] : [],
  );

  return (request, reply, done) => {
    const { routeOptions, url, method, server } = request;
    // This goes by the route that matched, so that no other encoding of a URL can bypass the check.
    if (!needsToken(routeOptions.url ?? url)) return done();
    const needed = resolveAccess(method, routeOptions.config.access);
    const given = readBearerToken(request);

    const granted = known.find(({ matches }) => matches(given))?.access;
    if (granted) {
      request.actor = { name: `${granted} token`, role: granted === 'main' ? 'admin' : 'viewer', owners: [] };
      return granted === 'main' || granted === needed ? done() : forbid(reply, `This token may only ${granted}.`);
    }

    const session = main && verifyToken<Session>(buildSessionSecret(tokens), ['link', 'session', 'person'], given);
    if (!session || !server.resumeSession) return refuseUnknown(reply);
    server.resumeSession(session).then((actor) => {
      if (!actor) return refuseUnknown(reply);
      const role = ROLE_BY_ACCESS[needed];
      if (!hasRole(actor.role, role)) return forbid(reply, `This needs the role ${role}, and yours is ${actor.role}.`);
      Object.assign(request, { actor, session });
      done();
    }, done);
  };
}
