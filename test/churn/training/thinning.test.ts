import { countBy, sumBy } from 'es-toolkit';
import { expect, it } from 'vitest';
import { defaultSettings } from '../../../lib/churn/model/settings.ts';
import { getWeight, thinWindows } from '../../../lib/churn/training/thinning.ts';

const settings = defaultSettings();
const KINDS = {
  steady: { stillSpending: true, positive: false, lostSpend: 0 },
  churned: { stillSpending: true, positive: true, lostSpend: 100 },
  halved: { stillSpending: true, positive: false, lostSpend: 50 },
  quiet: { stillSpending: false, positive: true, lostSpend: 100 },
};
const DAYS = 84;

/** Each advertiser has a window of its kind on every day. */
const makeWindows = (advertisers) =>
  Object.entries(advertisers).flatMap(([kind, count]) =>
    Array.from({ length: count * DAYS }, (_, row) => ({
      ...KINDS[kind],
      kind,
      cost: 100,
      advertiserId: `${kind} ${Math.floor(row / DAYS)}`,
      asOf: row % DAYS,
    })),
  );

it('keeps every eventful window, and weights the others so that their totals stay the same', () => {
  const advertisers = { steady: 400, churned: 10, halved: 10, quiet: 100 };
  const kept = thinWindows(makeWindows(advertisers), settings);
  expect(countBy(kept, ({ kind }) => kind)).toEqual({ steady: 8400, churned: 840, halved: 840, quiet: 4200 });
  for (const [name, count] of Object.entries(advertisers)) {
    expect(sumBy(kept, (window) => (window.kind === name ? getWeight(window) : 0))).toBe(count * DAYS);
  }
});

it('keeps every weekday equally often, and some advertisers on every day', () => {
  const kept = thinWindows(makeWindows({ steady: 400 }), settings);
  expect(Object.values(countBy(kept, ({ asOf }) => asOf % 7))).toEqual(Array(7).fill(1200));
  expect(new Set(kept.map(({ asOf }) => asOf)).size).toBe(DAYS);
});

it.each([
  ['a small market', { steady: 60, churned: 2 }],
  ['outcomes that are balanced', { steady: 200, churned: 200 }],
])('leaves %s whole', (_, advertisers) => {
  const windows = makeWindows(advertisers);
  expect(thinWindows(windows, settings).map(getWeight)).toEqual(windows.map(() => 1));
});
