import { expect, test } from 'vitest';
import { createScenarios, settle } from '../../../lib/auction/training/equilibrium.ts';
import { replayWithRates } from '../../../lib/auction/training/replay.ts';

const AUCTIONS = 200;

/** Ad `a` bids 1 against rivals spread evenly from 0 to 2, so it won half of the auctions, at a mean price of 0.5. */
function settleAtHalfPrice(describeAd: (spent: number) => object) {
  let spent = 0;
  const logs = Array.from({ length: AUCTIONS }, (_, index) => {
    const rivalBid = (2 * (((index * 77) % AUCTIONS) + 0.5)) / AUCTIONS;
    const candidates = [
      { unit_id: 'a', bid: 1, pctr: 1, ...describeAd(spent) },
      { unit_id: 'b', bid: rivalBid, pctr: 1, bid_strategy: 'manual' },
    ];
    spent += rivalBid < 1 ? rivalBid : 0;
    const shown = [{ unit_id: rivalBid < 1 ? 'a' : 'b', slot: 1, cpc: Math.min(1, rivalBid) }];
    return { id: `${index}`, slots: 1, reserve: 0, candidates, shown };
  });
  const ones = Array(2 * AUCTIONS).fill(1);
  const [scenario] = createScenarios(
    replayWithRates(logs, { click: ones, cart: ones, conversion: ones, sale: ones }, () => 1),
  );
  const bids = JSON.stringify(logs);
  // Doubling its score halves its prices. At a multiplier m it then wins a share m, and spends 100 m².
  const { multipliers, spend } = settle(
    scenario,
    logs.map(() => ({ slopes: [2, 1], intercepts: [0, 0] })),
  );
  expect(JSON.stringify(logs)).toBe(bids);
  return { multiplier: multipliers[0], spend: spend[0] };
}

test('a manual bidder keeps its bid, and a target bidder its cost per result', () => {
  expect(settleAtHalfPrice(() => ({ bid_strategy: 'manual' }))).toEqual({ multiplier: 1, spend: expect.closeTo(100) });
  expect(settleAtHalfPrice(() => ({ bid_strategy: 'target' })).spend).toBeCloseTo(100, -0.5);
});

test('a budget bidder spends what it spent', () => {
  expect(settleAtHalfPrice(() => ({ bid_strategy: 'budget' })).multiplier).toBeCloseTo(Math.SQRT1_2, 1.5);
});

test('no bidder spends more than its budget', () => {
  const { spend } = settleAtHalfPrice((spent) => ({ bid_strategy: 'manual', budget_left: 70 - spent }));
  expect(spend).toBeCloseTo(70, -0.5);
});
