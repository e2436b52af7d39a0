import { expect, test } from 'vitest';
import { deepGsp } from '../../../lib/auction/mechanism/deep-gsp.ts';
import { evaluateGate, splitLogs, trainChallenger } from '../../../lib/auction/training/gate.ts';
import { allocate, computeObjective, computeRatios } from '../../../lib/auction/training/replay.ts';
import { DEFAULT_AUCTION_SETTINGS, parseWeights } from '../../../lib/auction/training/settings.ts';
import { createBiasedMarket } from '../../../lib/simulator/auctions/biased-market.ts';
import { buildTrueReplay, simulateAuctionLogs } from '../../../lib/simulator/auctions/market.ts';
import { myersonAuction, myersonMarket } from '../../../lib/simulator/auctions/myerson-market.ts';

const market = createBiasedMarket(1);
const logs = [...simulateAuctionLogs(market, 12_000)];
const fresh = [...simulateAuctionLogs(market, 2000, { seed: 9 })];
const settings = { ...DEFAULT_AUCTION_SETTINGS, weights: parseWeights('rpm=1,cvr=1'), steps: 500 };

test("it reaches 98% of Myerson's revenue from second-price logs", () => {
  const { model } = trainChallenger([...simulateAuctionLogs(myersonMarket, 40_000)], {
    ...DEFAULT_AUCTION_SETTINGS,
    tolerance: 1,
    steps: 750,
  });
  const replay = buildTrueReplay(myersonMarket, [...simulateAuctionLogs(myersonMarket, 20_000, { seed: 9 })]);
  const [ours, optimal] = [deepGsp(model), myersonAuction].map(
    (one) => computeRatios(replay, allocate(replay, one)).rpm,
  );
  expect(optimal).toBeGreaterThan(1.2);
  expect(ours / optimal).toBeGreaterThan(0.98);
});

test('the gate passes what gains within the tolerance, and refuses the rest', () => {
  const { model, verdict } = trainChallenger(logs, settings);
  const replay = buildTrueReplay(market, fresh);
  const truth = computeRatios(replay, allocate(replay, deepGsp(model)));
  expect(verdict.passed).toBe(true);
  expect(computeObjective(settings.weights, truth)).toBeGreaterThan(1.05);
  expect(truth.utility).toBeGreaterThan(0.9);

  const { heldOut } = splitLogs(logs);
  expect(evaluateGate(heldOut, settings, { ...model, strength: 0 }).reason).toMatch(/not clearly better/);
  expect(evaluateGate(heldOut, settings, { ...model, strength: 0.1 }, model).reason).toMatch(/champion does better/);
  const greedy = { ...DEFAULT_AUCTION_SETTINGS, tolerance: 1, steps: 300 };
  expect(evaluateGate(heldOut, { ...greedy, tolerance: 0.1 }, trainChallenger(logs, greedy).model).reason).toMatch(
    /tolerance allows/,
  );
});

test('a mechanism learned from corrupted feedback is refused', () => {
  const inverse = {
    ...market,
    truth: (request, ad) => ({ ...market.truth(request, ad), click: ad.pctr ** 2 / market.truth(request, ad).click }),
  };
  const corrupted = [...simulateAuctionLogs(inverse, 9600), ...logs.slice(9600)];
  expect(trainChallenger(corrupted, { ...settings, tolerance: 1, steps: 300 }).verdict.passed).toBe(false);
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
