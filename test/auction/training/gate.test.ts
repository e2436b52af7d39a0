import { describe, expect, test } from 'vitest';
import { gsp } from '../../../lib/auction/mechanism/mechanism.ts';
import { createMechanism } from '../../../lib/auction/mechanism/spec.ts';
import { evaluate } from '../../../lib/auction/training/forecast.ts';
import { evaluateGate, splitLogs, trainChallenger } from '../../../lib/auction/training/gate.ts';
import { DEFAULT_AUCTION_SETTINGS, parseWeights } from '../../../lib/auction/training/settings.ts';
import { seededRandom } from '../../../lib/base/random.ts';
import { createBiasedMarket, createUnits } from '../../../lib/simulator/auctions/biased-market.ts';
import { createBidderMarket, measureSettled } from '../../../lib/simulator/auctions/bidder-market.ts';
import { buildTrueScenario, simulateAuctionLogs } from '../../../lib/simulator/auctions/market.ts';
import { myersonAuction, myersonMarket } from '../../../lib/simulator/auctions/myerson-market.ts';

const market = createBiasedMarket(1);
const logs = [...simulateAuctionLogs(market, 6000)];
const fresh = [...simulateAuctionLogs(market, 1000, { seed: 9 })];
const revenueAlone = { ...DEFAULT_AUCTION_SETTINGS, protect: [], tolerance: 1 };
const settings = { ...DEFAULT_AUCTION_SETTINGS, weights: parseWeights('rpm=1,cvr=1'), protect: [], steps: 250 };
const withReserve = (price) => ({ format: 2, formula: { squash: 1 }, reserve: { price, score: 0 } });

test("it reaches 98% of Myerson's revenue from second-price logs", () => {
  const { model } = trainChallenger([...simulateAuctionLogs(myersonMarket, 16_000)], { ...revenueAlone, steps: 500 });
  const scenario = buildTrueScenario(myersonMarket, [...simulateAuctionLogs(myersonMarket, 10_000, { seed: 9 })]);
  const [ours, optimal] = [createMechanism({ model }), myersonAuction].map(
    (one) => evaluate([scenario], one, revenueAlone).outcomes[0].objective,
  );
  expect(optimal).toBeGreaterThan(1.2);
  expect(ours / optimal).toBeGreaterThan(0.98);
});

test('the gate passes what gains within the tolerance, and refuses the rest', () => {
  const shares = [];
  const progress = (step, share) => step === 'Learning' && shares.push(share);
  const { model, verdict } = trainChallenger(logs, settings, undefined, progress);
  expect(shares).toEqual(shares.toSorted((one, other) => one - other));
  expect(shares.at(-1)).toBeGreaterThan(0.8);
  const [truth] = evaluate([buildTrueScenario(market, fresh)], createMechanism({ model }), settings).outcomes;
  expect(verdict).toMatchObject({ passed: true, protects: ['rpm', 'cvr'], tuned: null });
  expect(truth.objective).toBeGreaterThan(1.05);
  expect(truth.advertisers.kept).toBeGreaterThan(0.9);

  const { heldOut } = splitLogs(logs);
  const judge = (challenger, champion?) => evaluateGate(heldOut, settings, [challenger], champion).verdict.reason;
  expect(judge({ ...model, strength: 0 })).toMatch(/not clearly better/);
  expect(judge({ ...model, strength: model.strength / 3 }, model)).toMatch(/champion does better/);
});

test('a mechanism learned from corrupted feedback is refused', () => {
  const inverse = {
    ...market,
    truth: (request, ad) => ({ ...market.truth(request, ad), click: ad.pctr ** 2 / market.truth(request, ad).click }),
  };
  const corrupted = [...simulateAuctionLogs(inverse, 4500), ...logs.slice(4500)];
  const { verdict } = trainChallenger(corrupted, { ...settings, tolerance: 1, steps: 100 });
  // A tuned uGSP leans on no corrected rate, and may rightly pass.
  expect(verdict.passed && !verdict.tuned).toBe(false);
});

describe('a reserve price', () => {
  const traffic = createBiasedMarket(1, { bias: 0, candidates: 3, units: createUnits(48, 48) });
  const createHeldOut = (options) =>
    splitLogs([...simulateAuctionLogs(createBidderMarket(1, { traffic, ...options }), 8000)]).heldOut;
  const manual = createHeldOut({ strategies: ['manual'] });
  const reserve = withReserve(0.4);

  test('passes for revenue alone among manual bidders, and becomes the challenger if it is the best', () => {
    const { model, verdict } = evaluateGate(manual, revenueAlone, [withReserve(0.1), reserve]);
    expect(model).toBe(reserve);
    expect(verdict).toMatchObject({ passed: true, tuned: { reserve: { price: 0.4 } }, protects: ['rpm'] });
  });

  test('is refused if it breaks the tolerance, or loses sales that are protected', () => {
    const judge = (changes) => evaluateGate(manual, { ...revenueAlone, ...changes }, [reserve]).verdict.reason;
    expect(judge({ tolerance: 0.1 })).toMatch(/tolerance allows/);
    expect(judge({ protect: ['gpm'] })).toMatch(/protected metric would fall/);
  });

  test('is refused if the bidders may be reacting, although it gains with their bids frozen', () => {
    const unlabelled = createHeldOut({ strategies: ['manual'], labelled: false });
    const { verdict } = evaluateGate(unlabelled, revenueAlone, [reserve]);
    expect(verdict.challenger.if_frozen?.objective).toBeGreaterThan(1.05);
    expect(verdict.passed).toBe(false);
  });

  test('is forecast as the simulated bidders settle, and not as a split by request would show it', () => {
    const bidders = createBidderMarket(1, { traffic });
    const random = seededRandom(5);
    const requests = Array.from({ length: 36_000 }, () => traffic.request('', random));
    const [before, after] = [gsp(), createMechanism({ model: reserve })].map((one) =>
      measureSettled(bidders, one, requests),
    );
    const { challenger } = evaluateGate(createHeldOut({}), revenueAlone, [reserve]).verdict;
    expect(Math.abs(challenger.metrics.rpm - after.rpm / before.rpm)).toBeLessThan(0.02);
    expect(challenger.request_split.small.rpm).toBeGreaterThan(after.rpm / before.rpm + 0.05);
  });
});

test('too few logs, clicks or conversions are named', () => {
  const without = (field: string) =>
    logs.map((log) => ({ ...log, shown: log.shown.map((ad) => ({ ...ad, [field]: false })) }));
  expect(() => trainChallenger(logs.slice(0, 40), settings)).toThrow(
    'Too few auction logs to learn from: there are 40',
  );
  expect(() => trainChallenger(without('clicked'), settings)).toThrow('Too few clicks');
  expect(() => trainChallenger(without('converted'), settings)).toThrow('Too few conversions');
});
