import { expect, test } from 'vitest';
import {
  DEFAULT_AUCTION_SETTINGS as defaults,
  mergeSettings,
  parseProtected,
  parseWeights,
  restoreSettings,
} from '../../../lib/auction/training/settings.ts';

test('the default protects conversions and sales, and weights that are given mean exactly those', () => {
  expect(mergeSettings(restoreSettings(), {}).protect).toEqual(['cvr', 'gpm']);
  const exact = mergeSettings(defaults, { weights: parseWeights('rpm=1') });
  expect(exact.protect).toEqual([]);
  expect(mergeSettings(restoreSettings(exact), {})).toEqual(exact);
  expect(mergeSettings(exact, { protect: parseProtected('GPM, ctr') }).protect).toEqual(['ctr', 'gpm']);
  expect(() => parseProtected('sales')).toThrow('"sales" is not one of');
});

test("release 0.1.0's default becomes the safe one, and weights that were chosen in it stay exact", () => {
  const { protect: _, ...old } = defaults;
  expect(restoreSettings(old).protect).toEqual(['cvr', 'gpm']);
  expect(restoreSettings({ ...old, weights: parseWeights('rpm=1,ctr=1') }).protect).toEqual([]);
});
