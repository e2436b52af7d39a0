import { expect, test } from 'vitest';
import { compareCosts, matchSource, nameNewSource } from '../../../lib/ingest/imports/source.ts';

const STORED = [10, 11, 12].map((day) => ({ unit_id: 'Brand', day, total: 100 }));

test.each([
  ['costs within a percent', { 11: 100.5, 12: 100 }, 'same'],
  ['costs a few percent apart', { 11: 97, 12: 97 }, 'different'],
  ['more cost on the unfinished last day, and later days', { 12: 150, 13: 100 }, 'adjacent'],
  ['days that start a week later', { 19: 5 }, 'adjacent'],
  ['days that start later still', { 20: 5 }, 'different'],
  ['days that end just before', { 9: 5 }, 'adjacent'],
])('an export with %s is matched accordingly', (_, costs, match) => {
  const sample = new Map([['Brand', { costs: new Map(Object.entries(costs).map(([day, cost]) => [+day, cost])) }]]);
  expect(compareCosts(sample, ['Brand'], STORED)).toBe(match);
});

test('a source is continued only when the evidence points to it alone', () => {
  const related = (source: string, costs: string, sharesMostUnits = true) => ({ source, costs, sharesMostUnits });
  expect(matchSource([])).toEqual({ outcome: 'new' });
  expect(matchSource([related('a', 'different'), related('b', 'same')])).toEqual({ outcome: 'certain', source: 'b' });
  expect(matchSource([related('a', 'adjacent')])).toEqual({ outcome: 'likely', source: 'a' });
  expect(matchSource([related('a', 'adjacent', false)])).toEqual({ outcome: 'ambiguous' });
  expect(matchSource([related('a', 'same'), related('b', 'same')])).toEqual({ outcome: 'ambiguous' });
});

test("a new source takes its platform's first free name", () => {
  expect(nameNewSource('meta', ['google'])).toBe('meta');
  expect(nameNewSource('meta', ['meta', 'meta-2', 'meta-4'])).toBe('meta-3');
});
