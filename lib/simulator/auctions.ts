/** Simulated auction markets, whose true rates only feedback reveals. */
import { randomExponential, randomLogNormal } from 'd3-random';
import type { AuctionLog, AuctionRequest, Candidate, ShownAd, Winner } from '../../schemas/generated.ts';
import { gsp, type Mechanism, runAuction } from '../auction/mechanism/mechanism.ts';
import type { Outcome } from '../auction/mechanism/response.ts';
import { type Replay, replayAt } from '../auction/training/replay.ts';
import { type Random, seeded, shuffle } from '../base/random.ts';

export interface AuctionMarket {
  request(id: string, random: Random): AuctionRequest;
  truth(request: AuctionRequest, ad: Candidate): Record<Outcome, number>;
}

export interface BiasedMarketOptions {
  candidates?: number;
  /** How far off the predictions are: the spread of the logs of the errors, which are the largest by category. */
  bias?: number;
  /** Another era has the same ads and the same predictions, but other true rates. */
  era?: number;
  /** The units that advertise, 600 of 200 advertisers unless given. */
  units?: Array<Pick<Candidate, 'unit_id' | 'advertiser_id' | 'category'>>;
}

const CATEGORIES = ['shoes', 'fashion', 'beauty', 'home', 'toys', 'sports', 'garden', 'electronics'];
const SEGMENTS = ['browser', 'bargain', 'loyal', 'new'];
const SLOT_WEIGHTS = [1, 0.65, 0.45];

const rounded = (value: number): number => Number(value.toPrecision(4));
const oneOf = <Item>(items: Item[], random: Random): Item => items[Math.floor(random() * items.length)];
/** Factors around 1, by the spread of their logs. */
const factors = (random: Random): ((spread: number) => number) => {
  const draw = randomLogNormal.source(random)();
  return (spread) => draw() ** spread;
};

const someUnits = (): NonNullable<BiasedMarketOptions['units']> =>
  Array.from({ length: 600 }, (_, unit) => ({
    unit_id: `u${unit}`,
    advertiser_id: `a${unit % 200}`,
    category: CATEGORIES[unit % CATEGORIES.length],
  }));

/** Three slots. The ad server's predictions are off by category, by the user's segment and device, and by price. */
export function biasedMarket(seed: number, options: BiasedMarketOptions = {}): AuctionMarket {
  const { candidates = 12, bias = 0.6, era = 0, units = someUnits() } = options;
  const [vary, err] = [factors(seeded(seed, 1)), factors(seeded(seed, 2, era))];
  const kinds = new Map(
    [...new Set(units.map(({ category }) => category))].map((category) => {
      const usual = { bid: vary(0.3), pctr: 0.05 * vary(0.2), pcvr: 0.07 * vary(0.3), price: 50 * vary(0.5) };
      const [click, conversion] = [err(0.7 * bias), err(bias)];
      const errors = SEGMENTS.map(() => ({ click: click * err(0.4 * bias), conversion: conversion * err(0.6 * bias) }));
      return [category, { usual, errors, cart: err(bias) }];
    }),
  );
  const kindOf = (ad: Pick<Candidate, 'category'>) => kinds.get(ad.category) ?? [...kinds.values()][0];
  const ads = units.map((unit) => {
    const { bid, pctr, pcvr, price } = kindOf(unit).usual;
    return { unit, bid: bid * vary(0.25), pctr: pctr * vary(0.3), pcvr: pcvr * vary(0.4), price: price * vary(0.5) };
  });
  return {
    request(id, random) {
      const jitter = factors(random);
      const chosen = new Set<(typeof ads)[number]>();
      while (chosen.size < Math.min(candidates, ads.length)) chosen.add(oneOf(ads, random));
      return {
        id,
        slots: SLOT_WEIGHTS.length,
        slot_weights: SLOT_WEIGHTS,
        user: {
          segment: oneOf(SEGMENTS, random),
          device: oneOf(['phone', 'desktop'], random),
          age: 18 + Math.floor(50 * random()),
        },
        candidates: [...chosen].map(({ unit, bid, pctr, pcvr, price }) => ({
          unit_id: unit.unit_id,
          advertiser_id: unit.advertiser_id,
          category: unit.category,
          bid: rounded(bid * jitter(0.35)),
          pctr: rounded(Math.min(0.4, pctr * jitter(0.3))),
          pcvr: rounded(Math.min(0.4, pcvr * jitter(0.3))),
          pacr: rounded(Math.min(0.6, 2 * pcvr * jitter(0.4))),
          item_price: rounded(price),
          budget_left: random() < 0.02 ? 0 : rounded(100 * jitter(1)),
        })),
      };
    },
    truth({ user }, ad) {
      const { errors, cart } = kindOf(ad);
      const error = errors[SEGMENTS.indexOf(String(user?.segment))];
      const sale = ad.item_price ?? 0;
      return {
        click: Math.min(1, ad.pctr * error.click * (user?.device === 'phone' ? 1.1 : 0.9)),
        cart: Math.min(1, (ad.pacr ?? 0) * cart),
        conversion: Math.min(1, (ad.pcvr ?? 0) * error.conversion * (sale / 50) ** -0.2),
        sale,
      };
    },
  };
}

/** Bidders' kinds, each with its virtual value `v − (1 − F(v)) / f(v)`. */
const BIDDERS: Record<string, { value(random: Random): number; virtual: [slope: number, intercept: number] }> = {
  'uniform to 1': { value: (random) => random(), virtual: [2, -1] },
  'uniform to 3': { value: (random) => 3 * random(), virtual: [2, -3] },
  'exponential around 0.5': { value: (random) => randomExponential.source(random)(2)(), virtual: [1, -0.5] },
  'exponential around 1.5': { value: (random) => randomExponential.source(random)(1 / 1.5)(), virtual: [1, -1.5] },
};

/** One slot, and three of four kinds of bidders who bid their values: a market whose best revenue is known. */
export const myersonMarket: AuctionMarket = {
  request: (id, random) => ({
    id,
    slots: 1,
    candidates: shuffle(Object.keys(BIDDERS), random)
      .slice(1)
      .map((kind) => ({ unit_id: kind, category: kind, bid: BIDDERS[kind].value(random), pctr: 0.1 })),
  }),
  truth: () => ({ click: 0.1, cart: 0, conversion: 0, sale: 0 }),
};

/** Myerson's optimal auction for that market: the highest virtual value wins, if it is positive. */
export const myersonAuction: Mechanism = {
  name: 'learned',
  lines: ({ candidates }) => ({
    slopes: candidates.map((ad) => BIDDERS[ad.unit_id].virtual[0]),
    intercepts: candidates.map((ad) => BIDDERS[ad.unit_id].virtual[1]),
  }),
};

/** What the user does with each winner. */
export function respond(market: AuctionMarket, request: AuctionRequest, winners: Winner[], random: Random): ShownAd[] {
  return winners.map(({ unit_id, slot, cpc }) => {
    const truth = market.truth(request, request.candidates.find((ad) => ad.unit_id === unit_id) as Candidate);
    const clicked = random() < truth.click * (request.slot_weights?.[slot - 1] ?? 1);
    const [carted, converted] = [clicked && random() < truth.cart, clicked && random() < truth.conversion];
    return { unit_id, slot, cpc, clicked, carted, converted, gmv: converted ? truth.sale : 0 };
  });
}

export interface LogOptions {
  seed?: number;
  mechanism?: Mechanism;
  /** In milliseconds since 1970. The logs are spread evenly from the start up to the end. */
  start?: number;
  end?: number;
}

export function* auctionLogs(market: AuctionMarket, count: number, options: LogOptions = {}): Generator<AuctionLog> {
  const { seed = 1, mechanism = gsp(), start = Date.UTC(2026, 0, 1), end = start + 1000 * count } = options;
  const random = seeded(seed, 3);
  for (let index = 0; index < count; index++) {
    const request = market.request(`r${seed}-${index}`, random);
    const time = new Date(start + ((end - start) * index) / count).toISOString();
    const shown = respond(market, request, runAuction(mechanism, request).winners, random);
    yield Object.assign(request, { time, shown });
  }
}

/** The logs at their true rates, on which a mechanism is measured with no error from any model. */
export function trueReplay(market: AuctionMarket, logs: AuctionLog[]): Replay {
  const truths = logs.flatMap((log) => log.candidates.map((ad) => market.truth(log, ad)));
  const column = (outcome: Outcome): number[] => truths.map((truth) => truth[outcome]);
  const rates = {
    click: column('click'),
    cart: column('cart'),
    conversion: column('conversion'),
    sale: column('sale'),
  };
  return replayAt(logs, rates, (auction, place) => auction.slot_weights?.[place] ?? 1);
}
