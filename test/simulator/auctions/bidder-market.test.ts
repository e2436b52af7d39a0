import { expect, test } from 'vitest';
import { gsp } from '../../../lib/auction/mechanism/mechanism.ts';
import { seededRandom } from '../../../lib/base/random.ts';
import { createBiasedMarket, createUnits } from '../../../lib/simulator/auctions/biased-market.ts';
import { createBidderMarket, measureSettled } from '../../../lib/simulator/auctions/bidder-market.ts';

const traffic = createBiasedMarket(1, { candidates: 4, units: createUnits(24, 24) });
const random = seededRandom(1);
const requests = Array.from({ length: 36_000 }, () => traffic.request('', random));
const withReserve = requests.map((request) => ({ ...request, reserve: 0.4 }));

function measureReserve(strategy) {
  const market = createBidderMarket(1, { traffic, strategies: [strategy] });
  const [before, after] = [requests, withReserve].map((some) => measureSettled(market, gsp(), some));
  return { revenue: after.rpm / before.rpm, return: after.gpm / after.rpm / (before.gpm / before.rpm) };
}

test('under a reserve, manual bidders pay more, budget bidders spend the same and target bidders keep their return', () => {
  expect(measureReserve('manual').return).toBeLessThan(0.92);
  expect(measureReserve('budget').revenue).toBeCloseTo(1, 1.4);
  expect(measureReserve('target').return).toBeCloseTo(1, 1.4);
});
