import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatTime } from '../../lib/base/day.ts';

test('formatTime agrees with toISOString', () => {
  const property = fc.property(fc.integer({ min: 0, max: 5e12 }), (instant) => {
    expect(formatTime(instant)).toBe(new Date(instant).toISOString());
  });
  fc.assert(property, { seed: 1 });
});
