/**
 * Deep GSP, the learned mechanism. It starts from a base score, `click rate · (bid + the click's other value)`, which
 * the actor network adjusts for each ad. In the exact form the actor never sees the bid, so the score is affine in the
 * bid and prices are exact. In the paper's form the actor sees the bid, and the score is `bid · π(bid, x)`.
 */

import { randomNormal } from 'd3-random';
import { clampMagnitude, zeros } from '../../base/numbers.ts';
import { seededRandom } from '../../base/random.ts';
import { checkFormatVersion } from '../../base/stored-formats.ts';
import { fusedOps } from '../../nn/fused-ops.ts';
import { download, withScratchMemory } from '../../nn/memory.ts';
import type { Bags, Ops } from '../../nn/ops.ts';
import { loadWeights, type SavedWeights, type Weights } from '../../nn/weights.ts';
import { type AuctionMetrics, valueOfClick } from '../metrics.ts';
import { cellIndex, createFeatureEncoder, type FeatureTable, sliceRows } from './feature-table.ts';
import type { Auction } from './features.ts';
import { type AffineScores, effectiveBid, emptyScores, type Mechanism } from './mechanism.ts';
import { predict, type ResponseModel } from './response-model.ts';

export type ActorLayer = 'state' | 'hidden' | 'out';
export type PricingForm = 'exact' | 'paper';

/** The settings of the base score that are found by search. The actor's inputs do not depend on them. */
interface Tuning {
  /**
   * An automatic bid follows the predicted sales of a click, and so carries that prediction's error. The bid is multiplied
   * by the correction of those sales, raised to this power.
   */
  conversionPower: number;
  /** Money added to a click's value for each unit of its expected sales and conversions. Either may be negative. */
  salesBoost: number;
  conversionBoost: number;
  /** The share of the ad's usual bid that is taken off a click's value. */
  reserve: number;
}

/** Everything that the base score and the actor's inputs are computed from. */
export interface MechanismBase {
  form: PricingForm;
  response: ResponseModel;
  /** The value in money of one unit of each metric. */
  worth: AuctionMetrics;
  /** Format 1 has none. */
  tuning?: Tuning;
}

/** A trained mechanism, as the JSON that is stored and exported. */
export interface LearnedModel extends MechanismBase {
  format: number;
  actor: SavedWeights<ActorLayer>;
  /** The blend between GSP, at 0, and the actor's scores, at 1. It is below 1 only where the tolerance requires it. */
  strength: number;
}

/** What is known of each ad before the actor runs. `clickValue` is the value of a click apart from its price. */
export interface ActorContext {
  base: MechanismBase;
  table: FeatureTable;
  clickRate: number[];
  usualBid: number[];
  clickValue: number[];
  conversionRate: number[];
  saleAmount: number[];
  logSalesCorrection: number[];
}

/** An action is a pair, `logSlope` and `shift`. The paper's form uses only the first. */
export const ACTION_SIZE = 2;
const MAX_ACTION = 4;
export const NO_TUNING: Tuning = { conversionPower: 0, salesBoost: 0, conversionBoost: 0, reserve: 0 };
/** The paper's form has no intercept, so a negative boost lowers its slope, which must stay positive. */
const MIN_PAPER_FACTOR = 0.05;
/** The standard deviation of the noise that is added to the actions in a live auction that explores. */
const LIVE_EXPLORATION_NOISE = 0.2;
/** These scale two of the derived inputs to about the range of the standardized features. */
const CLICK_CORRECTION_SCALE = 3;
const VALUE_SHARE_SCALE = 4;
/** Keeps the logarithm of a zero bid finite. */
const BID_RATIO_EPSILON = 1e-3;

/** Predicts each ad's rates, and writes the derived inputs that come from them into the table. */
export function buildActorContext(base: MechanismBase, table: FeatureTable): ActorContext {
  const { response, worth: metricValues, tuning } = base;
  const { ads, cells, sizes } = table;
  // Rates that have no value in the objective are not predicted, which saves time in live auctions.
  const unused = zeros(ads.length);
  const cart = metricValues.acr ? predict(response, 'cart', table) : unused;
  const logConversionCorrection = zeros(ads.length);
  const logSalesCorrection = zeros(ads.length);
  const needsSales = tuning || metricValues.gpm;
  const conversionRate =
    needsSales || metricValues.cvr ? predict(response, 'conversion', table, logConversionCorrection) : unused;
  const saleAmount = needsSales ? predict(response, 'sale', table, logSalesCorrection) : unused;
  const logClickCorrection = zeros(ads.length);
  const logBidCorrection = zeros(ads.length);
  const clickRate = predict(response, 'click', table, logClickCorrection);
  const usualBid = predict(response, 'bid', table, logBidCorrection);
  const clickValue = zeros(ads.length);
  for (let row = 0; row < ads.length; row++) {
    clickValue[row] = valueOfClick(metricValues, cart[row], conversionRate[row], saleAmount[row]);
    logSalesCorrection[row] += logConversionCorrection[row];
    // A cell is an input number and a value, so the four values lie two floats apart.
    const first = cellIndex(table, row, sizes.length) + 1;
    cells[first] = CLICK_CORRECTION_SCALE * logClickCorrection[row];
    cells[first + 2] = logBidCorrection[row];
    cells[first + 4] = (VALUE_SHARE_SCALE * clickValue[row]) / (usualBid[row] + clickValue[row]);
    cells[first + 6] = base.form === 'paper' ? Math.log(effectiveBid(ads[row]) / usualBid[row] + BID_RATIO_EPSILON) : 0;
  }
  return { base, table, clickRate, usualBid, clickValue, conversionRate, saleAmount, logSalesCorrection };
}

/** Presents whole rows of a feature table as the networks' sparse input. */
export function toStateBags({ width }: FeatureTable, entries: Float32Array): Bags {
  const starts = new Int32Array(entries.length / width + 1);
  for (let row = 0; row < starts.length; row++) starts[row] = row * (width >> 1);
  return { starts, entries };
}

/** The policy network π(s). Its result has the shape [ad, ACTION_SIZE]. */
export function actor<Matrix>(ops: Ops<Matrix>, weights: Record<ActorLayer, Matrix>, states: Bags): Matrix {
  const first = ops.activate(ops.embed(weights.state, states), 'relu');
  return ops.dense(ops.activate(ops.dense(first, weights.hidden), 'relu'), weights.out);
}

/** Runs the actor on the `count` ads that begin at row `start`. */
export const computeActions = (
  weights: Weights<ActorLayer>,
  table: FeatureTable,
  start: number,
  count: number,
): Float32Array =>
  withScratchMemory(() => download(actor(fusedOps, weights, toStateBags(table, sliceRows(table, start, count)))));

/**
 * Writes the slope and intercept that an action gives the ad in `row` to `scores[index]`. `logSlope` rotates the score
 * about the ad's usual bid, and `shift` raises it. Rotating about a bid of zero would couple the two actions, and
 * training would then end 1 to 2% lower.
 */
export function applyAction(
  { base, clickRate, usualBid, clickValue, conversionRate, saleAmount, logSalesCorrection }: ActorContext,
  row: number,
  logSlope: number,
  shift: number,
  { slopes, intercepts }: AffineScores,
  index: number,
): void {
  const { conversionPower, salesBoost, conversionBoost, reserve } = base.tuning ?? NO_TUNING;
  const bidFactor = Math.exp(conversionPower * logSalesCorrection[row]);
  const boost = conversionRate[row] * (conversionBoost + salesBoost * saleAmount[row]) - reserve * usualBid[row];
  const value = clickValue[row] + boost;
  const slope = clickRate[row] * bidFactor * Math.exp(clampMagnitude(logSlope, MAX_ACTION));
  if (base.form === 'paper') {
    slopes[index] = slope * Math.max(MIN_PAPER_FACTOR, 1 + value / (bidFactor * usualBid[row]));
  } else {
    const usualScore = clickRate[row] * (value + usualBid[row] * (bidFactor + clampMagnitude(shift, MAX_ACTION)));
    slopes[index] = slope;
    intercepts[index] = usualScore - slope * usualBid[row];
  }
}

/** Turns the actions of the `count` ads that begin at row `start` into their scores. No actions give the base score. */
export function applyActions(
  context: ActorContext,
  start: number,
  count: number,
  actions: Float32Array = new Float32Array(ACTION_SIZE * count),
): AffineScores {
  const scores = emptyScores(count);
  for (let index = 0; index < count; index++) {
    applyAction(context, start + index, actions[ACTION_SIZE * index], actions[ACTION_SIZE * index + 1], scores, index);
  }
  return scores;
}

/** Interpolates between GSP's scores, at a strength of 0, and the given ones, at 1. */
export function blendWithGsp({ candidates }: Auction, scores: AffineScores, strength: number): AffineScores {
  if (strength === 1) return scores;
  return {
    slopes: scores.slopes.map((slope, index) => strength * slope + (1 - strength) * candidates[index].pctr),
    intercepts: scores.intercepts.map((intercept) => strength * intercept),
  };
}

export interface LearnedMechanism extends Mechanism {
  /** Given a seed, it adds exploration noise to each action. The noise does not depend on bids, so prices stay exact. */
  score(auction: Auction, explorationSeed?: number): AffineScores;
}

export function deepGsp(model: LearnedModel, id?: string): LearnedMechanism {
  checkFormatVersion('mechanism', model.format);
  const encode = createFeatureEncoder(model.response.features);
  const weights = loadWeights(model.actor);
  return {
    name: 'learned',
    model: id,
    readsBids: model.form === 'paper',
    score(auction, explorationSeed) {
      const count = auction.candidates.length;
      if (count === 0) return emptyScores(0);
      const context = buildActorContext(model, encode([auction]));
      let actions = computeActions(weights, context.table, 0, count);
      if (explorationSeed !== undefined) {
        const noise = randomNormal.source(seededRandom(explorationSeed))(0, LIVE_EXPLORATION_NOISE);
        actions = actions.map((action) => action + noise());
      }
      return blendWithGsp(auction, applyActions(context, 0, count, actions), model.strength);
    },
  };
}
