/** Tokens that expire. Each is signed with a secret from the settings, so changing that secret revokes them all. */
import { createHmac, timingSafeEqual } from 'node:crypto';
import { DAY_MS } from '../../base/day.ts';

export const LINK_MINUTES = 15;

const LIFETIME_MS = {
  /** It is printed, and may end up in a journal. It ends when the console exchanges it for a session. */
  link: LINK_MINUTES * 60_000,
  /** A session that was started with a token or a link. */
  session: 30 * DAY_MS,
  /** A person's session. It is short, because their groups are read only when they sign in. */
  person: DAY_MS / 2,
  /** A sign-in that is under way at the identity provider. It opens no route. */
  flow: 15 * 60_000,
};

export type SignedTokenKind = keyof typeof LIFETIME_MS;

const SIGNED_TOKEN = /^(([a-z]+)\.(\d+)\.([\w-]+))\.([\w-]{43})$/;

const sign = (secret: string, content: string): string =>
  createHmac('sha256', secret).update(content).digest('base64url');

/** Whoever holds the token can read its claims, but cannot change them. */
export function issueToken(secret: string, kind: SignedTokenKind, now = Date.now(), claims: object = {}): string {
  const content = `${kind}.${now + LIFETIME_MS[kind]}.${Buffer.from(JSON.stringify(claims)).toString('base64url')}`;
  return `${content}.${sign(secret, content)}`;
}

/** Returns the token's claims, or nothing if it is of another kind, is forged or has expired. */
export function verifyToken<Claims = object>(
  secret: string,
  kinds: SignedTokenKind[],
  token: string,
  now = Date.now(),
): Claims | undefined {
  const [, content, kind, expiresAt, claims, signature] = SIGNED_TOKEN.exec(token) ?? [];
  if (!kinds.includes(kind as SignedTokenKind) || Number(expiresAt) <= now) return undefined;
  const isGenuine = timingSafeEqual(Buffer.from(signature), Buffer.from(sign(secret, content)));
  return isGenuine ? JSON.parse(Buffer.from(claims, 'base64url').toString()) : undefined;
}
