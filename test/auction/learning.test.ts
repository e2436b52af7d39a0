import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { learned } from '../../lib/auction/mechanism/deep-gsp.ts';
import { expectedRates, fitResponse, slotWeigher } from '../../lib/auction/mechanism/response.ts';
import { challenge, judge, split } from '../../lib/auction/training/gate.ts';
import { allocate, objectiveOf, ratiosOf } from '../../lib/auction/training/replay.ts';
import { DEFAULT_AUCTION_SETTINGS, parseWeights } from '../../lib/auction/training/settings.ts';
import { mean } from '../../lib/base/numbers.ts';
import { auctionLogs, biasedMarket, myersonAuction, myersonMarket, trueReplay } from '../../lib/simulator/auctions.ts';

const market = biasedMarket(1);
const logs = [...auctionLogs(market, 12_000)];
const fresh = [...auctionLogs(market, 2000, { seed: 9 })];
const settings = { ...DEFAULT_AUCTION_SETTINGS, weights: parseWeights('rpm=1,cvr=1'), steps: 500 };

const clickError = (estimates, truth = market) => {
  const { click } = trueReplay(truth, fresh).rates;
  return mean(click.map((rate, row) => Math.abs(Math.log(estimates[row] / rate))));
};

test("it reaches 98% of Myerson's revenue from second-price logs", () => {
  const { model } = challenge([...auctionLogs(myersonMarket, 40_000)], {
    ...DEFAULT_AUCTION_SETTINGS,
    tolerance: 1,
    steps: 750,
  });
  const replay = trueReplay(myersonMarket, [...auctionLogs(myersonMarket, 20_000, { seed: 9 })]);
  const [ours, optimal] = [learned(model), myersonAuction].map((one) => ratiosOf(replay, allocate(replay, one)).rpm);
  expect(optimal).toBeGreaterThan(1.2);
  expect(ours / optimal).toBeGreaterThan(0.98);
});

test('the response model halves the error of the predicted rates, and learns slot weights that nobody stated', () => {
  const unstated = logs.map((log) => ({ ...log, slot_weights: null }));
  const response = fitResponse(logs, logs);
  const predicted = fresh.flatMap(({ candidates }) => candidates.map(({ pctr }) => pctr));
  expect(clickError(expectedRates(response, fresh).click)).toBeLessThan(clickError(predicted) / 2);
  const weigh = slotWeigher(fitResponse(unstated, unstated));
  expect(weigh(unstated[0], 2) / weigh(unstated[0], 0)).toBeCloseTo(0.45, 1);
});

test('after the true rates shift, the response model follows the newer logs', () => {
  const shifted = biasedMarket(1, { era: 1 });
  const both = [...logs, ...auctionLogs(shifted, 12_000, { seed: 2 })];
  const [stale, current] = [logs, both].map((some) =>
    clickError(expectedRates(fitResponse(some, some), fresh).click, shifted),
  );
  expect(current).toBeLessThan(stale / 2);
});

test("a unit's intent is used where it tells of its clicks", () => {
  const keen = (unit: string) => Number(unit.slice(1)) % 3 === 0;
  const intents = new Map(
    logs.flatMap((log) => log.candidates).map(({ unit_id }) => [unit_id, { ctr: keen(unit_id) ? 1 : 0 }]),
  );
  const told = logs.map((log) => ({
    ...log,
    intents,
    shown: log.shown.map((ad) => ({ ...ad, clicked: ad.clicked && keen(ad.unit_id) })),
  }));
  const twins = ['u3', 'u4', 'unknown'].map((unit_id) => ({ ...logs[0].candidates[0], unit_id }));
  const [high, low, unknown] = expectedRates(fitResponse(told, told), [{ ...told[0], candidates: twins }]).click;
  expect(high).toBeGreaterThan(5 * low);
  expect(unknown).toBeGreaterThan(0);
});

const IPINYOU = '../shared/data/other/ipinyou-2997.txt';
test.skipIf(!existsSync(IPINYOU))('on real impressions, its rates are calibrated on later ones', () => {
  const real = readFileSync(IPINYOU, 'utf8')
    .trim()
    .split('\n')
    .map((line, at) => {
      const [clicked, bid, pctr] = line.split(' ').map(Number);
      const shown = [{ unit_id: 'u', slot: 1, cpc: bid, clicked: clicked === 1 }];
      return { id: `${at}`, time: '', slots: 1, candidates: [{ unit_id: 'u', bid, pctr }], shown };
    });
  const [earlier, later] = [real.slice(0, 120_000), real.slice(120_000)];
  const expected = mean(expectedRates(fitResponse(earlier, earlier), later).click) * later.length;
  const clicks = later.filter(({ shown }) => shown[0].clicked).length;
  expect(Math.abs(expected - clicks)).toBeLessThan(3 * Math.sqrt(clicks));
});

test('the gate passes what gains within the tolerance, and refuses the rest', () => {
  const { model, verdict } = challenge(logs, settings);
  const replay = trueReplay(market, fresh);
  const truth = ratiosOf(replay, allocate(replay, learned(model)));
  expect(verdict.passed).toBe(true);
  expect(objectiveOf(settings.weights, truth)).toBeGreaterThan(1.05);
  expect(truth.utility).toBeGreaterThan(0.9);

  const { heldOut } = split(logs);
  expect(judge(heldOut, settings, { ...model, strength: 0 }).reason).toMatch(/not clearly better/);
  expect(judge(heldOut, settings, { ...model, strength: 0.1 }, model).reason).toMatch(/champion does better/);
  const greedy = { ...DEFAULT_AUCTION_SETTINGS, tolerance: 1, steps: 300 };
  expect(judge(heldOut, { ...greedy, tolerance: 0.1 }, challenge(logs, greedy).model).reason).toMatch(
    /tolerance allows/,
  );
});

test('a mechanism learned from corrupted feedback is refused', () => {
  const inverse = {
    ...market,
    truth: (request, ad) => ({ ...market.truth(request, ad), click: ad.pctr ** 2 / market.truth(request, ad).click }),
  };
  const corrupted = [...auctionLogs(inverse, 9600), ...logs.slice(9600)];
  expect(challenge(corrupted, { ...settings, tolerance: 1, steps: 300 }).verdict.passed).toBe(false);
});

test('too few logs, clicks or conversions are named', () => {
  const without = (field: string) =>
    logs.map((log) => ({ ...log, shown: log.shown.map((ad) => ({ ...ad, [field]: false })) }));
  expect(() => challenge(logs.slice(0, 40), settings)).toThrow('Too few auction logs to learn from: there are 40');
  expect(() => challenge(without('clicked'), settings)).toThrow('Too few clicks');
  expect(() => challenge(without('converted'), settings)).toThrow('Too few conversions');
});
