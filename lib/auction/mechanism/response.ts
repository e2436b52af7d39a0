/** The response model: how the true rates differ from the predicted ones, learned from what became of shown ads. */
import type { AuctionLog, ShownAd } from '../../../schemas/generated.ts';
import { clamp, indices, mean, sum, thinned, zeros } from '../../base/numbers.ts';
import { type Effect, fitEffects, type Observations, sumEffects } from './effects.ts';
import { BID, cellAt, encoder, SLOT, SLOT_LEVELS, type Table } from './feature-table.ts';
import { type Auction, type Feature, findFeatures } from './features.ts';

export type Log = AuctionLog & Auction;

/** Clicks are per view, carts and conversions per click, and a sale is the value of one conversion. */
const OUTCOMES = ['click', 'cart', 'conversion', 'sale'] as const;
export type Outcome = (typeof OUTCOMES)[number];
/** For each row of a table. */
export type Rates = Record<Outcome, number[]>;

/** `bid` is what an ad with these features usually bids, which gives the mechanism its scale of money. */
type Quantity = Outcome | 'bid';

export interface Response {
  features: Feature[];
  /** What stands in where the ad server predicted nothing. */
  usual: Record<Quantity, number>;
  effects: Record<Quantity, Effect[]>;
  /** The outcomes that no log reports. Their rates are 0, and not a guess. */
  unreported: Quantity[];
}

const PREDICTED = { click: 'pctr', cart: 'pacr', conversion: 'pcvr', sale: 'item_price' } as const;
const REPORTED = { click: 'clicked', cart: 'carted', conversion: 'converted', sale: 'gmv' } as const;

/** The ad server's predictions, and the least that counts as one: a price of 0 means that there is none. */
const predictedOf = ({ given }: Table, quantity: Quantity): [Float64Array, number] =>
  quantity === 'bid'
    ? [given.pctr, Infinity]
    : [given[PREDICTED[quantity]], quantity === 'sale' ? Number.MIN_VALUE : 0];

export const countOf = (logs: Log[], outcome: Outcome): number =>
  sum(logs.map(({ shown }) => shown.filter((ad) => ad[REPORTED[outcome]]).length));

const SAMPLED_ADS = 40_000;
const AUCTIONS_AT_ONCE = 64;
export const EVIDENCE = 0.5;
/** Newer logs overrule older ones only on strong evidence that the market has changed. */
const EVIDENCE_OF_CHANGE = 5;

/**
 * What the ad server predicted, or else the usual, times the effects' factors. `logs`, if given, gets the logs of
 * those factors.
 */
export function predict(
  { usual, effects, unreported }: Response,
  quantity: Quantity,
  table: Table,
  logs?: number[],
): number[] {
  const [{ ads, column, kernels }, [predicted, least]] = [table, predictedOf(table, quantity)];
  const expected = zeros(ads.length);
  if (unreported.includes(quantity)) return expected;
  sumEffects(effects[quantity], table);
  if (logs) for (let row = 0; row < logs.length; row++) logs[row] = column[row];
  kernels.correct(column.byteOffset, ads.length, predicted.byteOffset, least, usual[quantity]);
  for (let row = 0; row < expected.length; row++) expected[row] = column[row];
  return expected;
}

/**
 * An unusual bid may tell of an ad's rates, since its advertiser knows more than the ad server does. Estimates of
 * what a mechanism earns take that in. The mechanism itself never does.
 */
function withBids(response: Response, table: Table): Table {
  for (let row = 0; row < table.ads.length; row++) table.cells[cellAt(table, row, BID) + 1] = 0;
  predict(response, 'bid', table).forEach((usualBid, row) => {
    table.cells[cellAt(table, row, BID) + 1] = clamp(Math.log(table.ads[row].bid / usualBid), 3);
  });
  return table;
}

export function expectedRates(response: Response, auctions: Auction[]): Rates {
  const encode = encoder(response.features);
  const rates: Rates = { click: [], cart: [], conversion: [], sale: [] };
  for (let first = 0; first < auctions.length; first += AUCTIONS_AT_ONCE) {
    const table = withBids(response, encode(auctions.slice(first, first + AUCTIONS_AT_ONCE)));
    for (const outcome of OUTCOMES) for (const rate of predict(response, outcome, table)) rates[outcome].push(rate);
  }
  return rates;
}

const slotLevel = (place: number): number => Math.min(place, SLOT_LEVELS - 1);
const statedWeight = ({ slot_weights: weights }: Auction, place: number): number =>
  weights?.[place] ?? weights?.at(-1) ?? 1;

/** How much a slot is seen: the weight that the request states, corrected by the clicks. */
export function slotWeigher({ effects }: Response): (auction: Auction, place: number) => number {
  const ofSlots = effects.click.filter(({ columns }) => columns[0] === SLOT);
  const factors = indices(SLOT_LEVELS).map((level) => Math.exp(sum(ofSlots.map(({ weights }) => weights[level]))));
  return (auction, place) => statedWeight(auction, place) * factors[slotLevel(place)];
}

export const indexOfShown = ({ candidates }: Log, { unit_id }: ShownAd): number =>
  candidates.findIndex((ad) => ad.unit_id === unit_id);

const withOnlyShown = (log: Log): Log => ({
  ...log,
  candidates: log.shown.map((shown) => log.candidates[indexOfShown(log, shown)]),
});

function observe(response: Response, logs: Log[]): Record<Outcome, Observations> {
  const table = withBids(response, encoder(response.features)(logs.map(withOnlyShown)));
  const shown = logs.flatMap((log) => log.shown);
  const views = logs.flatMap((log) => log.shown.map(({ slot }) => statedWeight(log, slot - 1)));
  shown.forEach(({ slot }, row) => {
    table.cells.set([slotLevel(slot - 1), 1], cellAt(table, row, SLOT));
  });
  const of = (outcome: Outcome, chances: number[]): Observations => {
    const observed = shown.map((ad) => Number(ad[REPORTED[outcome]] ?? 0));
    const expected = predict(response, outcome, table).map((rate, row) => rate * chances[row]);
    const rows = indices(shown.length).filter((row) => expected[row] > 0 || observed[row] > 0);
    return { kind: outcome === 'sale' ? 'amount' : 'count', table, rows, observed, expected };
  };
  const clicks = shown.map((ad) => Number(ad.clicked ?? 0));
  const sales = shown.map((ad) => (ad.gmv ? 1 : 0));
  return {
    click: of('click', views),
    cart: of('cart', clicks),
    conversion: of('conversion', clicks),
    sale: of('sale', sales),
  };
}

/** The model with the effects that these logs add to it. */
export function corrected(response: Response, logs: Log[], evidence: number = EVIDENCE_OF_CHANGE): Response {
  const observations = observe(response, logs);
  const effects = { ...response.effects };
  for (const outcome of OUTCOMES)
    effects[outcome] = effects[outcome].concat(fitEffects(observations[outcome], evidence));
  return { ...response, effects };
}

/** `logs` come oldest first, and need hold only their shown ads. `auctions` hold every candidate. */
export function fitResponse(logs: Log[], auctions: Auction[]): Response {
  const adsEach = mean(auctions.map(({ candidates }) => candidates.length));
  const sample = thinned(auctions, Math.ceil(SAMPLED_ADS / adsEach));
  const features = findFeatures(sample);
  const table = encoder(features)(sample);
  const bids = table.ads.map((ad) => ad.bid);
  function usualOf(outcome: Outcome, otherwise: number): number {
    const [predicted, least] = predictedOf(table, outcome);
    return mean(predicted.filter((one) => one >= least)) || otherwise;
  }
  const usual = {
    click: 0,
    cart: usualOf('cart', 0.1),
    conversion: usualOf('conversion', 0.1),
    sale: usualOf('sale', mean(logs.flatMap((log) => log.shown.flatMap(({ gmv }) => gmv || []))) || 1),
    bid: mean(bids) || 1,
  };
  const expected = bids.map(() => usual.bid);
  const bid = fitEffects(
    { kind: 'amount', table, rows: indices(bids.length), observed: bids, expected },
    EVIDENCE_OF_CHANGE,
  );

  const unreported = OUTCOMES.filter((outcome) => countOf(logs, outcome) === 0);
  const blank = { features, usual, unreported, effects: { bid, click: [], cart: [], conversion: [], sale: [] } };
  let response = corrected(blank, logs, EVIDENCE);
  for (let newest = logs.length >> 1; newest >= 4000; newest >>= 1) response = corrected(response, logs.slice(-newest));
  return response;
}
