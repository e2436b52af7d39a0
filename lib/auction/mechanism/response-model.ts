/** The response model, which calibrates the ad server's predicted rates against the outcomes of shown ads. */
import type { AuctionLog, ShownAd } from '../../../schemas/generated.ts';
import { sampleEvenly } from '../../base/collections.ts';
import { clampMagnitude, indices, mean, sum, zeros } from '../../base/numbers.ts';
import { type Effect, fitEffects, type Observations, sumEffects } from './effects.ts';
import { BID, cellIndex, createFeatureEncoder, type FeatureTable, SLOT, SLOT_LEVELS } from './feature-table.ts';
import { type Auction, type Feature, selectFeatures } from './features.ts';

export type LoggedAuction = AuctionLog & Auction;

/** Clicks are per view, carts and conversions per click, and a sale is the value of one conversion. */
const OUTCOMES = ['click', 'cart', 'conversion', 'sale'] as const;
export type Outcome = (typeof OUTCOMES)[number];
export const mapOutcomes = <Value>(compute: (outcome: Outcome) => Value): Record<Outcome, Value> =>
  Object.fromEntries(OUTCOMES.map((outcome) => [outcome, compute(outcome)])) as Record<Outcome, Value>;
/** Each list has one entry for each ad. */
export type Rates = Record<Outcome, number[]>;

/** `bid` is what an ad with these features usually bids, which gives the mechanism its scale of money. */
type Quantity = Outcome | 'bid';

export interface ResponseModel {
  features: Feature[];
  /** The fallback for an ad that came with no prediction. */
  usual: Record<Quantity, number>;
  effects: Record<Quantity, Effect[]>;
  /** The outcomes that no log reports. Their rates are taken as 0 instead of being guessed. */
  unreported: Quantity[];
}

const PREDICTION_FIELDS = { click: 'pctr', cart: 'pacr', conversion: 'pcvr', sale: 'item_price' } as const;
const OUTCOME_FIELDS = { click: 'clicked', cart: 'carted', conversion: 'converted', sale: 'gmv' } as const;

/** The ad server's predictions, and the smallest value that counts as one. */
function serverPredictions({ adNumbers }: FeatureTable, quantity: Quantity): { values: Float64Array; minimum: number } {
  // Nothing predicts a bid, so no value reaches the minimum and the fallback is always used.
  if (quantity === 'bid') return { values: adNumbers.pctr, minimum: Infinity };
  // An item price of 0 means that the price is unknown.
  return { values: adNumbers[PREDICTION_FIELDS[quantity]], minimum: quantity === 'sale' ? Number.MIN_VALUE : 0 };
}

export const countOutcomes = (logs: LoggedAuction[], outcome: Outcome): number =>
  sum(logs.map(({ shown }) => shown.filter((ad) => ad[OUTCOME_FIELDS[outcome]]).length));

const SAMPLED_ADS = 40_000;
/** Bids are far less noisy than outcomes, so the newest of the sampled ads are enough for their model. */
const FITTED_BIDS = 15_000;
const AUCTIONS_PER_BATCH = 64;
const FALLBACK_RATE = 0.1;
const MAX_LOG_BID_RATIO = 3;
const MIN_RECENT_LOGS = 4000;
/** The log Bayes factor that an effect needs to enter the model. */
export const MIN_EVIDENCE = 0.5;
/** Newer logs overrule older ones only on strong evidence that the market has changed. */
const MIN_EVIDENCE_OF_CHANGE = 5;

/**
 * Multiplies the ad server's prediction, or the fallback, by the fitted effects. If `logCorrections` is given, it
 * receives the log of each row's multiplier.
 */
export function predict(
  { usual, effects, unreported }: ResponseModel,
  quantity: Quantity,
  table: FeatureTable,
  logCorrections?: number[],
): number[] {
  const { ads, scratchColumn, kernels } = table;
  const expected = zeros(ads.length);
  if (unreported.includes(quantity)) return expected;
  sumEffects(effects[quantity], table);
  if (logCorrections) for (let row = 0; row < ads.length; row++) logCorrections[row] = scratchColumn[row];
  const { values, minimum } = serverPredictions(table, quantity);
  kernels.correct(scratchColumn.byteOffset, ads.length, values.byteOffset, minimum, usual[quantity]);
  for (let row = 0; row < ads.length; row++) expected[row] = scratchColumn[row];
  return expected;
}

/**
 * An unusual bid can reveal something about an ad's rates, because its advertiser knows more than the ad server does.
 * Estimates of what a mechanism earns use this column. The mechanism itself never does.
 */
function addBidColumn(response: ResponseModel, table: FeatureTable): FeatureTable {
  for (let row = 0; row < table.ads.length; row++) table.cells[cellIndex(table, row, BID) + 1] = 0;
  predict(response, 'bid', table).forEach((usualBid, row) => {
    const logBidRatio = Math.log(table.ads[row].bid / usualBid);
    table.cells[cellIndex(table, row, BID) + 1] = clampMagnitude(logBidRatio, MAX_LOG_BID_RATIO);
  });
  return table;
}

export function predictRates(response: ResponseModel, auctions: Auction[]): Rates {
  const encode = createFeatureEncoder(response.features);
  const rates: Rates = { click: [], cart: [], conversion: [], sale: [] };
  for (let first = 0; first < auctions.length; first += AUCTIONS_PER_BATCH) {
    const table = addBidColumn(response, encode(auctions.slice(first, first + AUCTIONS_PER_BATCH)));
    for (const outcome of OUTCOMES) for (const rate of predict(response, outcome, table)) rates[outcome].push(rate);
  }
  return rates;
}

const slotLevel = (rank: number): number => Math.min(rank, SLOT_LEVELS - 1);
const statedWeight = ({ slot_weights: weights }: Auction, rank: number): number =>
  weights?.[rank] ?? weights?.at(-1) ?? 1;

/** The position bias of each slot: the weight that the request states, corrected by the observed clicks. */
export function createSlotWeights({ effects }: ResponseModel): (auction: Auction, rank: number) => number {
  const slotEffects = effects.click.filter(({ columns }) => columns[0] === SLOT);
  const factors = indices(SLOT_LEVELS).map((level) => Math.exp(sum(slotEffects.map(({ weights }) => weights[level]))));
  return (auction, rank) => statedWeight(auction, rank) * factors[slotLevel(rank)];
}

export const findShownIndex = ({ candidates }: LoggedAuction, { unit_id }: ShownAd): number =>
  candidates.findIndex((ad) => ad.unit_id === unit_id);

const withOnlyShown = (log: LoggedAuction): LoggedAuction => ({
  ...log,
  candidates: log.shown.map((shown) => log.candidates[findShownIndex(log, shown)]),
});

export function collectObservations(response: ResponseModel, logs: LoggedAuction[]): Record<Outcome, Observations> {
  const table = addBidColumn(response, createFeatureEncoder(response.features)(logs.map(withOnlyShown)));
  const shown = logs.flatMap((log) => log.shown);
  const views = logs.flatMap((log) => log.shown.map(({ slot }) => statedWeight(log, slot - 1)));
  shown.forEach(({ slot }, row) => {
    table.cells.set([slotLevel(slot - 1), 1], cellIndex(table, row, SLOT));
  });
  const observe = (outcome: Outcome, exposures: number[]): Observations => {
    const observed = shown.map((ad) => Number(ad[OUTCOME_FIELDS[outcome]] ?? 0));
    const expected = predict(response, outcome, table).map((rate, row) => rate * exposures[row]);
    const rows = indices(shown.length).filter((row) => expected[row] > 0 || observed[row] > 0);
    return { kind: outcome === 'sale' ? 'amount' : 'count', table, rows, observed, expected };
  };
  const clicks = shown.map((ad) => Number(ad.clicked ?? 0));
  const sales = shown.map((ad) => (ad.gmv ? 1 : 0));
  return {
    click: observe('click', views),
    cart: observe('cart', clicks),
    conversion: observe('conversion', clicks),
    sale: observe('sale', sales),
  };
}

/** Returns the model with further effects, fitted to what it gets wrong on these logs. */
export function updateResponseModel(
  response: ResponseModel,
  logs: LoggedAuction[],
  evidence: number = MIN_EVIDENCE_OF_CHANGE,
): ResponseModel {
  const observations = collectObservations(response, logs);
  const effects = { ...response.effects };
  for (const outcome of OUTCOMES)
    effects[outcome] = effects[outcome].concat(fitEffects(observations[outcome], evidence));
  return { ...response, effects };
}

/** `logs` come oldest first, and need hold only their shown ads. `auctions` hold every candidate. */
export function fitResponseModel(logs: LoggedAuction[], auctions: Auction[]): ResponseModel {
  const adsPerAuction = mean(auctions.map(({ candidates }) => candidates.length));
  const sample = sampleEvenly(auctions, Math.ceil(SAMPLED_ADS / adsPerAuction));
  const features = selectFeatures(sample);
  const table = createFeatureEncoder(features)(sample);
  const bids = table.ads.map((ad) => ad.bid);
  function meanPrediction(outcome: Outcome, otherwise: number): number {
    const { values, minimum } = serverPredictions(table, outcome);
    return mean(values.filter((value) => value >= minimum)) || otherwise;
  }
  const usual = {
    click: 0,
    cart: meanPrediction('cart', FALLBACK_RATE),
    conversion: meanPrediction('conversion', FALLBACK_RATE),
    sale: meanPrediction('sale', mean(logs.flatMap((log) => log.shown.flatMap(({ gmv }) => gmv || []))) || 1),
    bid: mean(bids) || 1,
  };
  const expected = bids.map(() => usual.bid);
  const bid = fitEffects(
    { kind: 'amount', table, rows: indices(bids.length).slice(-FITTED_BIDS), observed: bids, expected },
    MIN_EVIDENCE_OF_CHANGE,
  );

  const unreported = OUTCOMES.filter((outcome) => countOutcomes(logs, outcome) === 0);
  const uncalibrated = { features, usual, unreported, effects: { bid, click: [], cart: [], conversion: [], sale: [] } };
  let response = updateResponseModel(uncalibrated, logs, MIN_EVIDENCE);
  // Refitting on the newest half, then the newest quarter and so on lets the model follow a market that has changed.
  for (let recent = logs.length >> 1; recent >= MIN_RECENT_LOGS; recent >>= 1) {
    response = updateResponseModel(response, logs.slice(-recent));
  }
  return response;
}
