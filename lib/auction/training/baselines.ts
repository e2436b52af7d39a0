/** The mechanisms that need no learning, each over a grid of its settings and of reserves. */

import { mean, quantiles } from '../../base/numbers.ts';
import { clear, DEFAULT_RESERVE, gsp, type Mechanism, ugsp } from '../mechanism/mechanism.ts';
import { type Replay, ratiosOf } from './replay.ts';
import type { Metrics } from './settings.ts';

export interface Baseline {
  mechanism: Mechanism;
  settings: Record<string, number>;
  /** The lowest price of a click, and the lowest score that wins. */
  reserve: { price: number; score: number };
}

const SQUASHES = [0.5, 0.75, 1, 1.25, 1.5, 2];
/** The size of uGSP's terms for clicks and conversions, each against its term for revenue. */
const CLICK_TERMS = [0, 0.25, 1];
const CONVERSION_TERMS = [0, 0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5, 2.5, 4];
/** As quantiles of the winners' bids, and of their scores. */
const RESERVES = [0.02, 0.06, 0.12, 0.2, 0.3, 0.4, 0.55, 0.7];

function formulas({ logs }: Replay): Array<Omit<Baseline, 'reserve'>> {
  const ads = logs.flatMap(({ candidates }) => candidates);
  const revenue = mean(ads.map((ad) => ad.bid * ad.pctr));
  const [pctr, pcvr] = [mean(ads.map((ad) => ad.pctr)), mean(ads.map((ad) => ad.pcvr ?? 0))];
  const lambdas = CLICK_TERMS.flatMap((clicks) =>
    (pcvr > 0 ? CONVERSION_TERMS : [0]).map((sales) => [1, (clicks * revenue) / pctr, (sales * revenue) / (pcvr || 1)]),
  );
  return [
    ...SQUASHES.map((squash) => ({ mechanism: gsp(squash), settings: { squash } })),
    ...lambdas.map((each) => ({ mechanism: ugsp(each), settings: { lambda2: each[1], lambda3: each[2] } })),
  ];
}

export function ratiosUnder(replay: Replay, { mechanism, reserve }: Baseline): ReturnType<typeof ratiosOf> {
  const allocation = replay.logs.map(({ id, slots, candidates, reserve: stated }) => {
    const request = { id, slots, candidates, reserve: Math.max(reserve.price, stated ?? DEFAULT_RESERVE) };
    const lines = mechanism.lines(request);
    for (let index = 0; index < candidates.length; index++) lines.intercepts[index] -= reserve.score;
    return clear(request, lines);
  });
  return ratiosOf(replay, allocation);
}

export function baselineGrid(replay: Replay): Array<Baseline & { ratios: Metrics }> {
  return formulas(replay).flatMap((formula) => {
    const winners = replay.logs.flatMap((log) =>
      clear(log, formula.mechanism.lines(log)).map(({ index, score }) => ({ score, bid: log.candidates[index].bid })),
    );
    const [bids, scores] = [winners.map(({ bid }) => bid), winners.map(({ score }) => score)];
    const reserves = [
      { price: 0, score: 0 },
      ...quantiles(bids, RESERVES).map((price) => ({ price, score: 0 })),
      ...quantiles(scores, RESERVES).map((score) => ({ price: 0, score })),
    ];
    return reserves.map((reserve) => ({ ...formula, reserve, ratios: ratiosUnder(replay, { ...formula, reserve }) }));
  });
}
