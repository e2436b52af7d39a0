import { expect, test } from 'vitest';
import { redactErasedIds, withoutNoteField, withoutNoteOption } from '../../lib/people/audit.ts';
import { identifyPerson } from '../../lib/people/identity.ts';
import { readSettings } from '../../lib/platform/process/settings.ts';
import { commandLine } from '../support/adkeep.ts';

const provider = { ADKEEP_OIDC_ISSUER: 'https://login.example.com', ADKEEP_OIDC_CLIENT_ID: 'adkeep' };
const settings = readSettings({
  ...provider,
  ADKEEP_OIDC_ADMIN_GROUPS: 'ops',
  ADKEEP_OIDC_MANAGER_GROUPS: 'sales, Key Accounts',
});

test.each([
  [{ email: 'Pat@Example.com', groups: ['sales', 'ops'] }, 'pat@example.com', 'admin'],
  [{ preferred_username: 'pat', groups: 'Key Accounts' }, 'pat', 'manager'],
  [{ email: 'boss@example.com', email_verified: false, groups: ['sales'] }, '17', 'manager'],
])('the claims %j are those of %s, as %s', (claims, name, role) => {
  expect(identifyPerson({ sub: '17', ...claims }, settings)).toEqual({ name, role });
});

test('a person in no listed group is refused with the cause, unless everyone may view', () => {
  expect(() => identifyPerson({ sub: '17', groups: ['op'] }, settings)).toThrow('none of their groups');
  expect(() => identifyPerson({ sub: '17' }, settings)).toThrow('no groups in the claim "groups"');
  expect(identifyPerson({ sub: '17' }, { ...settings, oidcViewerGroups: '*' }).role).toBe('viewer');
});

test('a provider needs https, a client and some group', () => {
  expect(() => readSettings({ ...provider, ADKEEP_OIDC_ISSUER: 'http://login.example.com' })).toThrow('https URL');
  expect(() => readSettings({ ...provider, ADKEEP_OIDC_CLIENT_ID: '' })).toThrow('go together');
  expect(() => readSettings(provider)).toThrow('Nobody could sign in');
});

test('an erased id goes from options and composite ids, and what merely contains its characters stays', () => {
  const isErased = (id: string) => ['Acme Ltd', '12'].includes(id);
  const words = [
    '--exclude=Acme Ltd,other',
    'coupon:2026-03-12:Acme Ltd',
    'fall:Acme%20Ltd',
    '12',
    '2026-03-12',
    '120',
  ];
  expect(redactErasedIds({ words, budget: 12 }, isErased)).toEqual({
    words: ['--exclude=[erased],other', 'coupon:2026-03-12:[erased]', 'fall:[erased]', '[erased]', '2026-03-12', '120'],
    budget: 12,
  });
});

test('notes are kept out of the log', () => {
  expect(withoutNoteField({ state: 'handled', note: 'private' })).toEqual({ state: 'handled' });
  expect(withoutNoteOption(['a1', '--note', 'private', '--note=private', '--yes'])).toEqual(['a1', '--yes']);
});

test('a command is audited if it changes something, and not if it only reads', async () => {
  const adkeep = commandLine();
  await adkeep.json('people', 'map', 'Pat@example.com', 'North', 'West');
  expect((await adkeep.json('people')).items).toEqual([
    { name: 'pat@example.com', role: null, signed_in_at: null, owners: ['North', 'West'] },
  ]);
  expect((await adkeep.json('audit')).items).toMatchObject([
    {
      action: 'adkeep people map',
      actor: expect.stringContaining(' on '),
      details: { arguments: ['Pat@example.com', 'North', 'West'] },
      failed: false,
    },
  ]);
});
