/** An auction market whose optimal mechanism is known in closed form (Myerson, 1981), as a yardstick for learning. */
import { randomExponential } from 'd3-random';
import type { Mechanism } from '../../auction/mechanism/mechanism.ts';
import { type Random, shuffle } from '../../base/random.ts';
import type { AuctionMarket } from './market.ts';

const CLICK_RATE = 0.1;

/** Each type of bidder has a distribution of values, and a virtual value `v − (1 − F(v)) / f(v)` that is linear in v. */
const BIDDERS: Record<string, { value(random: Random): number; virtual: [slope: number, intercept: number] }> = {
  'uniform to 1': { value: (random) => random(), virtual: [2, -1] },
  'uniform to 3': { value: (random) => 3 * random(), virtual: [2, -3] },
  'exponential around 0.5': { value: (random) => randomExponential.source(random)(2)(), virtual: [1, -0.5] },
  'exponential around 1.5': { value: (random) => randomExponential.source(random)(1 / 1.5)(), virtual: [1, -1.5] },
};

/** Each request has one slot and three of the four types of bidder, who bid their true values. */
export const myersonMarket: AuctionMarket = {
  request: (id, random) => ({
    id,
    slots: 1,
    candidates: shuffle(Object.keys(BIDDERS), random)
      .slice(1)
      .map((type) => ({
        unit_id: type,
        category: type,
        bid: BIDDERS[type].value(random),
        pctr: CLICK_RATE,
        bid_strategy: 'manual',
      })),
  }),
  truth: () => ({ click: CLICK_RATE, cart: 0, conversion: 0, sale: 0 }),
};

/** Myerson's optimal auction for that market: the highest virtual value wins, if it is positive. */
export const myersonAuction: Mechanism = {
  name: 'learned',
  score: ({ candidates }) => ({
    slopes: candidates.map((ad) => BIDDERS[ad.unit_id].virtual[0]),
    intercepts: candidates.map((ad) => BIDDERS[ad.unit_id].virtual[1]),
  }),
};
