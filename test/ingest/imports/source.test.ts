import { expect, test } from 'vitest';
import { compareCosts, findKnownSource, matchSource, nameNewSource } from '../../../lib/ingest/imports/source.ts';
import { matchUnits } from '../../../lib/ingest/imports/source-units.ts';

const unit = (id: string, costs: object, name = id) => ({
  id,
  names: [name],
  advertiser: null,
  costs: new Map(Object.entries(costs).map(([day, cost]) => [+day, cost])),
});
const STORED = unit('Brand', { 10: 100, 11: 100, 12: 100 });

test.each([
  ['costs within a percent', { 11: 100.5, 12: 100 }, 'same'],
  ['costs a few percent apart', { 11: 97, 12: 97 }, 'different'],
  ['more cost on the unfinished last day, and later days', { 12: 150, 13: 100 }, 'adjacent'],
  ['days that start a week later', { 19: 5 }, 'adjacent'],
  ['days that start later still', { 20: 5 }, 'different'],
  ['days that end just before', { 9: 5 }, 'adjacent'],
])('an export with %s is matched accordingly', (_, costs, match) => {
  expect(compareCosts([{ incoming: unit('Brand', costs), stored: STORED }])).toBe(match);
});

test('a source is continued only when the evidence points to it alone', () => {
  const related = (source: string, costs: string, sharesMostUnits = true) => ({
    source,
    costs,
    sharesMostUnits,
    kinship: 'own',
    sharesIds: false,
  });
  expect(matchSource([])).toEqual({ outcome: 'new' });
  expect(matchSource([related('a', 'different'), related('b', 'same')])).toEqual({ outcome: 'certain', source: 'b' });
  expect(matchSource([related('a', 'adjacent')])).toEqual({ outcome: 'likely', source: 'a' });
  expect(matchSource([related('a', 'adjacent', false)])).toMatchObject({ outcome: 'ambiguous' });
  expect(matchSource([related('a', 'same'), related('b', 'same')])).toMatchObject({ outcome: 'ambiguous' });
  expect(matchSource([{ ...related('a', 'same'), kinship: 'other platform' }])).toEqual({ outcome: 'new' });
  expect(matchSource([{ ...related('a', 'same'), kinship: 'unknown' }])).toEqual({ outcome: 'certain', source: 'a' });
  expect(matchSource([{ ...related('a', 'different'), kinship: 'unknown' }])).toEqual({ outcome: 'new' });
});

test("a new source takes its platform's first free name", () => {
  expect(nameNewSource('meta', ['google'])).toBe('meta');
  expect(nameNewSource('meta', ['meta', 'meta-2', 'meta-4'])).toBe('meta-3');
});

test.each([
  ['Google', 'google'],
  ['Google Ads', 'google'],
  ['facebook', 'meta'],
  ['SHOP', 'Shop'],
  ['Shop Ads', undefined],
])('the source typed as %s is %s', (typed, source) => {
  expect(findKnownSource(typed, ['google', 'meta', 'Shop'])).toBe(source);
});

test.each([
  ['a name finds its id', [unit('Tea', {})], [unit('71', {}, 'Tea')], true, ['Tea=71']],
  ['an id finds its name', [unit('71', {}, 'Tea')], [unit('Tea', {})], false, ['71=Tea']],
  ['two ids with one name stay apart', [unit('72', {}, 'Tea')], [unit('71', {}, 'Tea')], false, []],
  [
    'varying costs show a new name',
    [unit('New', { 1: 4, 2: 5, 3: 7 })],
    [unit('Old', { 1: 4, 2: 5, 3: 7 })],
    true,
    ['New=Old'],
  ],
  [
    'an equal budget alone does not',
    [unit('New', { 1: 4, 2: 4, 3: 4 })],
    [unit('Old', { 1: 4, 2: 4, 3: 4 })],
    true,
    [],
  ],
  [
    'a successor is a new unit',
    [STORED, unit('New', { 12: 9 })],
    [STORED, unit('Old', { 10: 9, 11: 9 })],
    true,
    ['Brand=Brand'],
  ],
])('among units, %s', (_, incoming, stored, isByName, expected) => {
  const { pairs } = matchUnits(
    incoming.map((each) => ({ ...each })),
    stored,
    isByName,
  );
  expect(pairs.map((pair) => `${pair.incoming.id}=${pair.stored.id}`)).toEqual(expected);
});

test('a name that two stored ids have is not guessed at', () => {
  const { pairs, doubt } = matchUnits([unit('Tea', {})], [unit('71', {}, 'Tea'), unit('72', {}, 'Tea')], true);
  expect([pairs.length, doubt.candidates.length]).toEqual([0, 2]);
});
