import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createSlotWeights, fitResponseModel, predictRates } from '../../../lib/auction/mechanism/response-model.ts';
import { mean } from '../../../lib/base/numbers.ts';
import { createBiasedMarket } from '../../../lib/simulator/auctions/biased-market.ts';
import { simulateAuctionLogs } from '../../../lib/simulator/auctions/market.ts';

const market = createBiasedMarket(1);
const logs = [...simulateAuctionLogs(market, 12_000)];
const fresh = [...simulateAuctionLogs(market, 2000, { seed: 9 })];

const clickError = (estimates, truth = market) => {
  const click = fresh.flatMap((log) => log.candidates.map((ad) => truth.truth(log, ad).click));
  return mean(click.map((rate, row) => Math.abs(Math.log(estimates[row] / rate))));
};

test('the response model halves the error of the predicted rates, and learns slot weights that nobody stated', () => {
  const unstated = logs.map((log) => ({ ...log, slot_weights: null }));
  const response = fitResponseModel(logs, logs);
  const predicted = fresh.flatMap(({ candidates }) => candidates.map(({ pctr }) => pctr));
  expect(clickError(predictRates(response, fresh).click)).toBeLessThan(clickError(predicted) / 2);
  const weigh = createSlotWeights(fitResponseModel(unstated, unstated));
  expect(weigh(unstated[0], 2) / weigh(unstated[0], 0)).toBeCloseTo(0.45, 1);
});

test('after the true rates shift, the response model follows the newer logs', () => {
  const shifted = createBiasedMarket(1, { era: 1 });
  const both = [...logs, ...simulateAuctionLogs(shifted, 12_000, { seed: 2 })];
  const [stale, current] = [logs, both].map((some) =>
    clickError(predictRates(fitResponseModel(some, some), fresh).click, shifted),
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
  const [high, low, unknown] = predictRates(fitResponseModel(told, told), [{ ...told[0], candidates: twins }]).click;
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
  const earlier = real.slice(0, 120_000);
  const later = real.slice(120_000);
  const expected = mean(predictRates(fitResponseModel(earlier, earlier), later).click) * later.length;
  const clicks = later.filter(({ shown }) => shown[0].clicked).length;
  expect(Math.abs(expected - clicks)).toBeLessThan(3 * Math.sqrt(clicks));
});
