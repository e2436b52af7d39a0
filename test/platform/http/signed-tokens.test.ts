import { expect, test } from 'vitest';
import { issueToken, verifyToken } from '../../../lib/platform/http/signed-tokens.ts';

const MINUTE = 60_000;
const link = issueToken('secret', 'link', 0);

test.each([
  ['link', 15],
  ['person', 12 * 60],
  ['session', 30 * 24 * 60],
])('a %s token lasts %i minutes', (kind, minutes) => {
  const token = issueToken('secret', kind, 0, { name: 'Zoë' });
  expect(verifyToken('secret', [kind], token, minutes * MINUTE - 1)).toEqual({ name: 'Zoë' });
  expect(verifyToken('secret', [kind], token, minutes * MINUTE)).toBeUndefined();
});

test('a token is refused once it is altered, or the secret has changed, and as a token of another kind', () => {
  expect(verifyToken('another', ['link'], link, 0)).toBeUndefined();
  expect(verifyToken('secret', ['session'], link, 0)).toBeUndefined();
  for (const altered of [
    link.replace('link', 'session'),
    link.replace('.9', '.99'),
    link.replace('.e30.', '.W10.'),
    link.slice(0, -1),
    '',
  ]) {
    expect(verifyToken('secret', ['link', 'session'], altered, 0)).toBeUndefined();
  }
});
