/** The baselines that need no training, GSP and uGSP, each evaluated over a grid of its settings and of reserves. */

import { mean } from '../../base/numbers.ts';
import { quantiles } from '../../base/statistics/quantiles.ts';
import { clearAuction, gsp, type Mechanism, reservePrice, ugsp } from '../mechanism/mechanism.ts';
import type { AuctionMetrics } from '../metrics.ts';
import { type AuctionReplay, computeRatios } from './replay.ts';

export interface Baseline {
  mechanism: Mechanism;
  settings: Record<string, number>;
  /** The lowest price of a click, and the lowest score that wins. */
  reserve: { price: number; score: number };
}

const SQUASHES = [0.5, 0.75, 1, 1.25, 1.5, 2];
/** The sizes of uGSP's click and conversion terms, relative to its revenue term. */
const CLICK_TERMS = [0, 0.25, 1];
const CONVERSION_TERMS = [0, 0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5, 2.5, 4];
/** The reserves to try, as quantiles of the winners' bids and of their scores. */
const RESERVE_QUANTILES = [0.02, 0.06, 0.12, 0.2, 0.3, 0.4, 0.55, 0.7];

function listFormulas({ logs }: AuctionReplay): Array<Omit<Baseline, 'reserve'>> {
  const ads = logs.flatMap(({ candidates }) => candidates);
  const revenue = mean(ads.map((ad) => ad.bid * ad.pctr));
  const pctr = mean(ads.map((ad) => ad.pctr));
  const pcvr = mean(ads.map((ad) => ad.pcvr ?? 0));
  const lambdas = CLICK_TERMS.flatMap((clicks) =>
    (pcvr > 0 ? CONVERSION_TERMS : [0]).map((sales) => [1, (clicks * revenue) / pctr, (sales * revenue) / (pcvr || 1)]),
  );
  return [
    ...SQUASHES.map((squash) => ({ mechanism: gsp(squash), settings: { squash } })),
    ...lambdas.map((each) => ({ mechanism: ugsp(each), settings: { lambda2: each[1], lambda3: each[2] } })),
  ];
}

export function evaluateBaseline(
  replay: AuctionReplay,
  { mechanism, reserve }: Baseline,
): ReturnType<typeof computeRatios> {
  const allocation = replay.logs.map((log) => {
    const request = { ...log, reserve: Math.max(reserve.price, reservePrice(log)) };
    const scores = mechanism.score(request);
    for (let index = 0; index < log.candidates.length; index++) scores.intercepts[index] -= reserve.score;
    return clearAuction(request, scores);
  });
  return computeRatios(replay, allocation);
}

export function evaluateBaselineGrid(replay: AuctionReplay): Array<Baseline & { ratios: AuctionMetrics }> {
  return listFormulas(replay).flatMap((formula) => {
    const winners = replay.logs.flatMap((log) =>
      clearAuction(log, formula.mechanism.score(log)).map(({ index, score }) => ({
        score,
        bid: log.candidates[index].bid,
      })),
    );
    const bids = winners.map(({ bid }) => bid);
    const scores = winners.map(({ score }) => score);
    const reserves = [
      { price: 0, score: 0 },
      ...quantiles(bids, RESERVE_QUANTILES).map((price) => ({ price, score: 0 })),
      ...quantiles(scores, RESERVE_QUANTILES).map((score) => ({ price: 0, score })),
    ];
    return reserves.map((reserve) => ({
      ...formula,
      reserve,
      ratios: evaluateBaseline(replay, { ...formula, reserve }),
    }));
  });
}
