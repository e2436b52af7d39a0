/**
 * Tokens that expire. Each is signed with the main token, so any replica can check it without the store, and changing
 * the main token revokes them all.
 */
import { createHmac, timingSafeEqual } from 'node:crypto';
import { DAY_MS } from '../../base/day.ts';

export const LINK_MINUTES = 15;

/** A link's token is printed, and may end up in a journal. The console exchanges it for a session's, which is not. */
const LIFETIME_MS = { link: LINK_MINUTES * 60_000, session: 30 * DAY_MS };

export type SignedTokenKind = keyof typeof LIFETIME_MS;

const SIGNED_TOKEN = /^((link|session)\.(\d+))\.([\w-]{43})$/;

const sign = (secret: string, claims: string): string =>
  createHmac('sha256', secret).update(claims).digest('base64url');

export function issueToken(secret: string, kind: SignedTokenKind, now = Date.now()): string {
  const claims = `${kind}.${now + LIFETIME_MS[kind]}`;
  return `${claims}.${sign(secret, claims)}`;
}

/** Returns the token's kind, or nothing if it is forged or has expired. */
export function verifyToken(secret: string, token: string, now = Date.now()): SignedTokenKind | undefined {
  const [, claims, kind, expiresAt, signature] = SIGNED_TOKEN.exec(token) ?? [];
  if (!claims || Number(expiresAt) <= now) return undefined;
  const isGenuine = timingSafeEqual(Buffer.from(signature), Buffer.from(sign(secret, claims)));
  return isGenuine ? (kind as SignedTokenKind) : undefined;
}
