/** An auction market whose ad server predicts rates with systematic errors, which a learned mechanism can correct. */
import { randomLogNormal } from 'd3-random';
import type { Candidate } from '../../../schemas/generated.ts';
import { type Random, seededRandom } from '../../base/random.ts';
import type { AuctionMarket } from './market.ts';

interface BiasedMarketOptions {
  /** How many ads compete in each request. */
  candidates?: number;
  /** How far off the predictions are, as the standard deviation of the log errors. */
  bias?: number;
  /** With `segment`, the largest errors differ from user to user, so that no bidder can make up for them by its bid. */
  errorsBy?: 'category' | 'segment';
  /** Another era has the same ads and the same predictions, but other true rates. */
  era?: number;
  /** The units that advertise, 600 of 200 advertisers unless given. */
  units?: Array<Pick<Candidate, 'unit_id' | 'advertiser_id' | 'category'>>;
}

const CATEGORIES = ['shoes', 'fashion', 'beauty', 'home', 'toys', 'sports', 'garden', 'electronics'];
const SEGMENTS = ['browser', 'bargain', 'loyal', 'new'];
const SLOT_WEIGHTS = [1, 0.65, 0.45];
/** The errors by category, and by segment within a category, as shares of the bias. */
const ERROR_SIZES = [
  { click: 0.7, conversion: 1 },
  { click: 0.4, conversion: 0.6 },
];
const MEDIAN_PRICE = 50;
const EXHAUSTED_BUDGET_SHARE = 0.02;

export const toFourDigits = (value: number): number => Number(value.toPrecision(4));
const pick = <Item>(items: Item[], random: Random): Item => items[Math.floor(random() * items.length)];
/** Returns a sampler of log-normal factors whose median is 1. */
const createLogNormal = (random: Random): ((sigma: number) => number) => {
  const draw = randomLogNormal.source(random)();
  return (sigma) => draw() ** sigma;
};

export const createUnits = (units: number, advertisers: number): NonNullable<BiasedMarketOptions['units']> =>
  Array.from({ length: units }, (_, unit) => ({
    unit_id: `u${unit}`,
    advertiser_id: `a${unit % advertisers}`,
    category: CATEGORIES[unit % CATEGORIES.length],
  }));

/** The ad server's predictions are off by category, by the user's segment and device, and by the item's price. */
export function createBiasedMarket(seed: number, options: BiasedMarketOptions = {}): AuctionMarket {
  const { candidates = 12, bias = 0.6, era = 0, units = createUnits(600, 200) } = options;
  const sizes = options.errorsBy === 'segment' ? ERROR_SIZES.toReversed() : ERROR_SIZES;
  const vary = createLogNormal(seededRandom(seed, 1));
  const drawError = createLogNormal(seededRandom(seed, 2, era));
  const profiles = new Map(
    [...new Set(units.map(({ category }) => category))].map((category) => {
      const usual = { bid: vary(0.3), pctr: 0.05 * vary(0.2), pcvr: 0.07 * vary(0.3), price: MEDIAN_PRICE * vary(0.5) };
      const click = drawError(sizes[0].click * bias);
      const conversion = drawError(sizes[0].conversion * bias);
      const errors = SEGMENTS.map(() => ({
        click: click * drawError(sizes[1].click * bias),
        conversion: conversion * drawError(sizes[1].conversion * bias),
      }));
      return [category, { usual, errors, cart: drawError(bias) }];
    }),
  );
  const getProfile = (ad: Pick<Candidate, 'category'>) => profiles.get(ad.category) ?? [...profiles.values()][0];
  const ads = units.map((unit) => {
    const { bid, pctr, pcvr, price } = getProfile(unit).usual;
    return { unit, bid: bid * vary(0.25), pctr: pctr * vary(0.3), pcvr: pcvr * vary(0.4), price: price * vary(0.5) };
  });
  return {
    request(id, random) {
      const jitter = createLogNormal(random);
      const chosen = new Set<(typeof ads)[number]>();
      while (chosen.size < Math.min(candidates, ads.length)) chosen.add(pick(ads, random));
      return {
        id,
        slots: SLOT_WEIGHTS.length,
        slot_weights: SLOT_WEIGHTS,
        user: {
          segment: pick(SEGMENTS, random),
          device: pick(['phone', 'desktop'], random),
          age: 18 + Math.floor(50 * random()),
        },
        candidates: [...chosen].map(({ unit, bid, pctr, pcvr, price }) => ({
          unit_id: unit.unit_id,
          advertiser_id: unit.advertiser_id,
          category: unit.category,
          bid: toFourDigits(bid * jitter(0.35)),
          pctr: toFourDigits(Math.min(0.4, pctr * jitter(0.3))),
          pcvr: toFourDigits(Math.min(0.4, pcvr * jitter(0.3))),
          pacr: toFourDigits(Math.min(0.6, 2 * pcvr * jitter(0.4))),
          item_price: toFourDigits(price),
          budget_left: random() < EXHAUSTED_BUDGET_SHARE ? 0 : toFourDigits(100 * jitter(1)),
          bid_strategy: 'manual',
        })),
      };
    },
    truth({ user }, ad) {
      const { errors, cart } = getProfile(ad);
      const error = errors[SEGMENTS.indexOf(String(user?.segment))];
      const sale = ad.item_price ?? 0;
      return {
        click: Math.min(1, ad.pctr * error.click * (user?.device === 'phone' ? 1.1 : 0.9)),
        cart: Math.min(1, (ad.pacr ?? 0) * cart),
        conversion: Math.min(1, (ad.pcvr ?? 0) * error.conversion * (sale / MEDIAN_PRICE) ** -0.2),
        sale,
      };
    },
  };
}
