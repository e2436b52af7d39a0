import { expect, test } from 'vitest';
import { issueToken, verifyToken } from '../../../lib/platform/http/signed-tokens.ts';

const MINUTE = 60_000;
const link = issueToken('secret', 'link', 0);

test('a link lasts 15 minutes, and a session 30 days', () => {
  expect([14, 15].map((minutes) => verifyToken('secret', link, minutes * MINUTE))).toEqual(['link', undefined]);
  const session = issueToken('secret', 'session', 0);
  expect([29, 30].map((days) => verifyToken('secret', session, days * 1440 * MINUTE))).toEqual(['session', undefined]);
});

test('a token is refused once it is altered, or the main token has changed', () => {
  expect(verifyToken('another', link, 0)).toBeUndefined();
  for (const altered of [link.replace('link', 'session'), link.replace('.9', '.99'), link.slice(0, -1), '']) {
    expect(verifyToken('secret', altered, 0)).toBeUndefined();
  }
});
