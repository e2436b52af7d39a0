import fc from 'fast-check';
import { expect, test } from 'vitest';
import { clearAuction, findContenders, gsp, runAuction, ugsp } from '../../../lib/auction/mechanism/mechanism.ts';

const ad = (unit_id, advertiser_id, bid, more = {}) => ({ unit_id, advertiser_id, bid, pctr: 0.1, ...more });
const prices = (request) =>
  runAuction(gsp(), { id: 'r', slots: 1, ...request }).winners.map(
    ({ unit_id, cpc }) => `${unit_id} ${cpc.toFixed(2)}`,
  );

test("an advertiser's own ad never sets its price", () => {
  const candidates = [ad('a1', 'a', 2), ad('a2', 'a', 1.9), ad('b1', 'b', 0.2)];
  expect(prices({ candidates })).toEqual(['a1 0.20']);
  expect(prices({ candidates, slots: 3 })).toEqual(['a1 0.20', 'a2 0.20', 'b1 0.01']);
});

test('an ad with no advertiser is its own', () => {
  for (const none of [null, undefined, '']) {
    expect(prices({ candidates: [ad('x', none, 2), ad('y', none, 1.9)], max_per_advertiser: 1 })).toEqual(['x 1.90']);
  }
  expect(prices({ candidates: [ad('x', 'y', 2), ad('y', null, 1.9)] })).toEqual(['x 1.90']);
});

test("an ad past its advertiser's cap neither wins nor sets a price", () => {
  const candidates = [ad('a1', 'a', 3), ad('b1', 'b', 2), ad('a2', 'a', 1.5), ad('c1', 'c', 0.5)];
  expect(prices({ candidates, slots: 2 })).toEqual(['a1 2.00', 'b1 1.50']);
  expect(prices({ candidates, slots: 2, max_per_advertiser: 1 })).toEqual(['a1 2.00', 'b1 0.50']);
});

test("a candidate's own reserve applies to it alone, and never lowers the request's", () => {
  expect(prices({ candidates: [ad('a', 'a', 2, { reserve: 1.2 }), ad('b', 'b', 1)], slots: 2 })).toEqual([
    'a 1.20',
    'b 0.01',
  ]);
  expect(prices({ candidates: [ad('a', 'a', 2, { reserve: 2.5 }), ad('b', 'b', 1)] })).toEqual(['b 0.01']);
  expect(prices({ candidates: [ad('a', 'a', 2, { reserve: 0.1 })], reserve: 0.5 })).toEqual(['a 0.50']);
});

test('an ad bids at most what is left of its budget', () => {
  expect(prices({ candidates: [ad('a', 'a', 2, { budget_left: 0.01 }), ad('b', 'b', 1.5)] })).toEqual(['b 0.01']);
  expect(prices({ candidates: [ad('a', 'a', 9, { budget_left: 1 }), ad('b', 'b', 1.5)] })).toEqual(['b 1.00']);
});

const cents = (max) => fc.nat(max).map((count) => count / 100);
const money = fc.oneof(cents(300), fc.constantFrom(1, 2));
const requests = fc.record({
  id: fc.constant('r'),
  slots: fc.integer({ min: 1, max: 5 }),
  reserve: fc.option(cents(80), { freq: 2 }),
  max_per_advertiser: fc.constantFrom(null, 1, 2, 3),
  candidates: fc
    .array(
      fc.record({
        advertiser_id: fc.constantFrom('a', 'a', 'a', 'a', 'b', 'b', 'c', 'd', null),
        bid: money,
        pctr: fc.constantFrom(0, 0.125, 0.25, 0.25, 0.5),
        pcvr: fc.constantFrom(0, 0.25, 0.5),
        reserve: fc.option(cents(150), { freq: 2 }),
        budget_left: fc.option(money, { freq: 2 }),
      }),
      { maxLength: 30, size: 'max' },
    )
    .map((ads) => ads.map((one, at) => ({ ...one, unit_id: `u${(at * 7) % 31}` }))),
});
const mechanisms = fc.constantFrom(gsp(), ugsp([1, 0.5, 0.25]), ugsp([1, -0.5, 0]));

const owner = (one) => one.advertiser_id ?? one;

/** The oracle sorts every ad, and then strikes out those that may not compete. */
function rankAll(request, { slopes, intercepts }, candidates = request.candidates) {
  const sorted = candidates
    .map((one, index) => {
      const bid = one.budget_left === null ? one.bid : Math.min(one.bid, one.budget_left);
      const floors = [request.reserve, one.reserve].filter((floor) => floor !== null);
      const isAllowed = one.budget_left !== 0 && (floors.length > 0 ? floors : [0.01]).every((floor) => bid >= floor);
      return { one, index, isAllowed, score: slopes[index] * bid + intercepts[index] };
    })
    .filter(({ isAllowed, score }) => isAllowed && score > 0)
    .sort((x, y) => y.score - x.score || (x.one.unit_id < y.one.unit_id ? -1 : 1));
  const countAbove = (entry, rank) => sorted.slice(0, rank).filter(({ one }) => owner(one) === owner(entry.one)).length;
  return sorted.filter((entry, rank) => countAbove(entry, rank) < (request.max_per_advertiser ?? 99));
}

/** The oracle's price is the lowest bid with which the winner, without its siblings, lets no rival past it. */
function bisectPrice(request, scores, index) {
  const winner = request.candidates[index];
  function countRivalsAhead(bid) {
    const rebid = (one) => (one === winner ? { ...one, bid } : { ...one, budget_left: 0 });
    const candidates = request.candidates.map((one) => (owner(one) === owner(winner) ? rebid(one) : one));
    return rankAll(request, scores, candidates).findIndex((entry) => entry.index === index);
  }
  const ahead = countRivalsAhead(winner.bid);
  let low = 0;
  let high = winner.bid;
  while (high - low > 1e-7) {
    const bid = (low + high) / 2;
    if (countRivalsAhead(bid) === ahead) high = bid;
    else low = bid;
  }
  return high;
}

test('winners and prices are those that a full sort and a search over bids give', () => {
  const property = fc.property(mechanisms, requests, (mechanism, request) => {
    const scores = mechanism.score(request);
    const winners = clearAuction(request, scores);
    const expected = rankAll(request, scores).slice(0, request.slots);
    expect(winners.map(({ index }) => index)).toEqual(expected.map(({ index }) => index));
    for (const { index, price } of winners) {
      expect(price).toBeCloseTo(bisectPrice(request, scores, index), 6);
      expect(price).toBeLessThanOrEqual(request.candidates[index].budget_left ?? price);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test('whichever one ad changes its score, the contenders give the same result as all the ads', () => {
  const property = fc.property(mechanisms, requests, fc.constantFrom(-9, -0.2, 0.2, 9), (mechanism, request, shift) => {
    const contenders = findContenders(request, mechanism.score(request));
    for (const index of request.candidates.keys()) {
      const scores = mechanism.score(request);
      scores.intercepts[index] += shift;
      const participants = [...new Set([...contenders, index])];
      expect(clearAuction(request, scores, request.slots, participants)).toEqual(clearAuction(request, scores));
    }
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
