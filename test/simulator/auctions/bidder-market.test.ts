import { expect, test } from 'vitest';
import { gsp } from '../../../lib/auction/mechanism/mechanism.ts';
import { seededRandom } from '../../../lib/base/random.ts';
import { createBiasedMarket, createUnits } from '../../../lib/simulator/auctions/biased-market.ts';
import { createBidderMarket, measureSettled } from '../../../lib/simulator/auctions/bidder-market.ts';

const traffic = createBiasedMarket(1, { candidates: 4, units: createUnits(24, 24) });
const random = seededRandom(1);
const requests = Array.from({ length: 36_000 }, () => traffic.request('', random));
// This ranks as GSP does, and charges four fifths of the way from GSP's price to the bid.
const dearer = {
  name: 'learned',
  score: ({ candidates }) => ({
    slopes: candidates.map((ad) => 5 * ad.pctr),
    intercepts: candidates.map((ad) => -4 * ad.pctr * ad.bid),
  }),
};

function measureDearerPrices(strategy) {
  const market = createBidderMarket(1, { traffic, strategies: [strategy] });
  const [before, after] = [gsp(), dearer].map((mechanism) => measureSettled(market, mechanism, requests));
  return { revenue: after.rpm / before.rpm, return: after.gpm / after.rpm / (before.gpm / before.rpm) };
}

test('at dearer prices, manual bidders pay more, budget bidders spend the same and target bidders keep their return', () => {
  expect(measureDearerPrices('manual').revenue).toBeGreaterThan(1.3);
  expect(measureDearerPrices('budget').revenue).toBeCloseTo(1, 1.4);
  expect(measureDearerPrices('target').return).toBeCloseTo(1, 1.4);
});
