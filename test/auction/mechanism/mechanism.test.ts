import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { deepGsp } from '../../../lib/auction/mechanism/deep-gsp.ts';
import { gsp, type Mechanism, runAuction, ugsp } from '../../../lib/auction/mechanism/mechanism.ts';
import { fitResponseModel } from '../../../lib/auction/mechanism/response-model.ts';
import { auditMechanism } from '../../../lib/auction/training/audit.ts';
import { DEFAULT_AUCTION_SETTINGS, parseWeights } from '../../../lib/auction/training/settings.ts';
import { buildTrainingSet, trainMechanism } from '../../../lib/auction/training/train-mechanism.ts';
import { createBiasedMarket } from '../../../lib/simulator/auctions/biased-market.ts';
import { buildTrueScenario, simulateAuctionLogs } from '../../../lib/simulator/auctions/market.ts';

const ad = (unit_id: string, bid: number, pctr: number, more = {}) => ({ unit_id, bid, pctr, ...more });
const prices = (mechanism: Mechanism, request) =>
  runAuction(mechanism, { id: 'r', slots: 2, ...request }).winners.map(
    ({ unit_id, cpc }) => `${unit_id} ${cpc.toFixed(2)}`,
  );

describe("the paper's worked example", () => {
  const request = { id: 'r', slots: 2, candidates: [ad('a', 10, 0.1), ad('b', 2.4, 0.2), ad('c', 1.3, 0.3)] };
  const curved: Mechanism = {
    name: 'learned',
    score: ({ candidates }) => ({
      slopes: candidates.map(({ bid, pctr }) => ((bid / 10) ** 0.4 * pctr ** 0.7) / bid),
      intercepts: candidates.map(() => 0),
    }),
  };

  test('GSP charges 4.80 and 1.95', () => expect(prices(gsp(), request)).toEqual(['a 4.80', 'b 1.95']));

  test("the paper's rule charges 9.54 and 1.25", () => expect(prices(curved, request)).toEqual(['a 9.54', 'c 1.25']));

  test('the audit finds that 8.89 and 1.18 would have kept those slots', () => {
    const truth = () => ({ click: 0.1, cart: 0, conversion: 0, sale: 0 });
    const replay = buildTrueScenario({ request: () => request, truth }, [{ ...request, time: '', shown: [] }]);
    expect(auditMechanism(replay, curved, 1).price_error_ratio).toBeCloseTo((9.54 / 8.89 + 1.25 / 1.18) / 2, 2);
  });
});

describe('the rules of an auction', () => {
  test('no candidates give no winners', () => expect(prices(gsp(), { candidates: [] })).toEqual([]));

  test('an ad with no budget, or a bid under the reserve, neither wins nor sets a price', () => {
    const candidates = [ad('a', 2, 0.1), ad('broke', 9, 0.1, { budget_left: 0 }), ad('low', 0.4, 0.4)];
    expect(prices(gsp(), { candidates, reserve: 0.5 })).toEqual(['a 0.50']);
  });

  test('a tie goes to the lower id in any order, at its full bid', () => {
    const candidates = [ad('b', 1, 0.1), ad('a', 1, 0.1)];
    for (const order of [candidates, candidates.toReversed()]) {
      expect(prices(gsp(), { candidates: order })).toEqual(['a 1.00', 'b 0.01']);
    }
  });

  test('squashing and uGSP follow their formulas', () => {
    const candidates = [ad('a', 3, 0.04, { pcvr: 0.1 }), ad('b', 1, 0.16, { pcvr: 0.5 })];
    expect(prices(gsp(0.5), { candidates, slots: 1 })).toEqual(['a 2.00']);
    expect(prices(ugsp([1, 1, 0.1]), { candidates })).toEqual(['b 0.01', 'a 0.01']);
    expect(prices(ugsp([1, 0.2, 0]), { candidates, slots: 1 })).toEqual(['b 0.60']);
  });
});

describe('a learned mechanism', () => {
  const market = createBiasedMarket(1);
  const logs = [...simulateAuctionLogs(market, 1500)];
  const settings = { ...DEFAULT_AUCTION_SETTINGS, weights: parseWeights('rpm=3,gpm=1'), tolerance: 1, steps: 200 };
  const trainingSet = buildTrainingSet(logs, fitResponseModel(logs, logs), settings.steps, 10_000);
  const goal = { ...settings, floors: {} };
  const model = trainMechanism(trainingSet, goal, settings);
  const whole = deepGsp(model);
  const exploring = { ...whole, score: (auction) => whole.score(auction, 7) };

  const between = (min: number, max: number) => fc.double({ min, max, noNaN: true });
  const candidate = fc.record({
    bid: fc.oneof(
      between(0, 5),
      fc.constantFrom(0, 1, 2, 1e6),
      fc.nat(500).map((cents) => cents / 100),
    ),
    pctr: fc.oneof(
      fc.nat(1000).map((steps) => steps / 1000),
      fc.constant(0.05),
    ),
    pcvr: fc.option(between(0, 1)),
    item_price: fc.option(between(0, 1e4)),
    category: fc.constantFrom('shoes', 'toys', 'never seen', null),
  });
  const requests = fc.record({
    id: fc.constant('r'),
    slots: fc.integer({ min: 1, max: 4 }),
    reserve: fc.constantFrom(null, 0.5),
    user: fc.constantFrom(null, { segment: 'loyal', age: 30 }, { segment: 7, age: 'unknown', planet: 'Mars' }),
    candidates: fc
      .array(candidate, { minLength: 1 })
      .map((ads) => ads.map((one, at) => ({ ...one, unit_id: `u${at}` }))),
  });
  const mechanisms = fc.constantFrom(whole, exploring, deepGsp({ ...model, strength: 0.5 }));
  const always = (check) =>
    fc.assert(fc.property(mechanisms, requests, between(1, 10), check), { seed: 1, numRuns: 200 });
  const slotAt = (mechanism, request, unit: string, bid: number) => {
    const candidates = request.candidates.map((one) => (one.unit_id === unit ? { ...one, bid } : one));
    return (
      runAuction(mechanism, { ...request, candidates }).winners.find(({ unit_id }) => unit_id === unit)?.slot ?? 99
    );
  };

  test('a higher bid never loses rank', () =>
    always((mechanism, request, factor) => {
      for (const { unit_id, bid } of request.candidates) {
        expect(slotAt(mechanism, request, unit_id, bid * factor)).toBeLessThanOrEqual(
          slotAt(mechanism, request, unit_id, bid),
        );
      }
    }));

  test('the price is the lowest bid that keeps the slot, and lies between the reserve and the bid', () =>
    always((mechanism, request) => {
      for (const { unit_id, slot, cpc } of runAuction(mechanism, request).winners) {
        const { bid } = request.candidates.find((one) => one.unit_id === unit_id);
        expect(cpc).toBeLessThanOrEqual(bid);
        expect(cpc).toBeGreaterThanOrEqual(request.reserve ?? 0.01);
        expect(slotAt(mechanism, request, unit_id, Math.min(bid, cpc * (1 + 1e-9)))).toBe(slot);
        expect(slotAt(mechanism, request, unit_id, cpc * (1 - 1e-9))).toBeGreaterThan(slot);
      }
    }));

  test('its audit gives T_m and PER of 1, and i-SIC of 1 with one slot only', () => {
    const oneSlot = logs.map((log) => ({ ...log, slots: 1, shown: log.shown.slice(0, 1) }));
    const [one, three] = [oneSlot, logs].map((some) =>
      auditMechanism(buildTrueScenario(market, some.slice(0, 600)), whole, 0.1),
    );
    for (const { monotonicity, price_error_ratio } of [one, three]) {
      expect(monotonicity).toBe(1);
      expect(price_error_ratio).toBeCloseTo(1, 4);
    }
    expect(one.incentive_compatibility.value).toBeCloseTo(1, 1);
    expect(one.symmetric_nash.holds).toBe(1);
    expect(three.incentive_compatibility.high).toBeLessThan(0.9);
  });

  test("the paper's form stays nearly monotone, but its prices are not exact", () => {
    const paper = deepGsp(trainMechanism(trainingSet, goal, { ...settings, form: 'paper' }));
    const { monotonicity, price_error_ratio } = auditMechanism(
      buildTrueScenario(market, logs.slice(0, 200)),
      paper,
      0.1,
    );
    expect(monotonicity).toBeGreaterThan(0.95);
    expect(Math.abs(price_error_ratio - 1)).toBeGreaterThan(0.01);
  });

  test('the same seed gives the same mechanism', () => {
    const [one, again, other] = [1, 1, 2].map((seed) =>
      trainMechanism(trainingSet, goal, { ...settings, steps: 20, seed }),
    );
    expect(again).toEqual(one);
    expect(other).not.toEqual(one);
  });
});
