/** Analyzes past coupons: whether they pay, and how to target the next ones. */
import type { Estimate } from '../base/statistics/intervals.ts';
import { OUTCOME_DAYS } from '../churn/windows/coupon-treatment.ts';
import type { VERDICTS } from './experiment.ts';
import type { Offer, Targeting } from './plan.ts';
import { computeQiniCurve, fitUplift, type QiniCurve, type UpliftExample } from './uplift.ts';
import { estimateEffectOnTreated } from './weighting.ts';

/** An advertiser that was chosen, and what it did in the following OUTCOME_DAYS. */
export interface Trial extends Omit<Offer, 'loss_at_risk'> {
  treated: boolean;
  /** Its chance of being treated when it was chosen. */
  propensity?: number;
  spend: number;
  retained: boolean;
  /** What its coupon cost the marketplace. */
  cost: number;
}

const countHoldouts = (trials: Trial[]): number => trials.filter(({ treated }) => !treated).length;
const usualSpend = ({ daily_spend }: Pick<Offer, 'daily_spend'>): number => daily_spend * OUTCOME_DAYS;

/** A capped coupon is worth less than a day's spend. Its effect is assumed to shrink with the square root of its size. */
const couponStrength = ({ offer, daily_spend }: Pick<Offer, 'offer' | 'daily_spend'>): number =>
  Math.sqrt(offer / daily_spend);

const MAX_SPEND_RATIO = 2;

/** The outcome is spend relative to the advertiser's usual, capped so that a few outliers do not dominate. */
const toExample = (trial: Trial): UpliftExample => ({
  treated: trial.treated,
  propensity: trial.propensity,
  outcome: Math.min(MAX_SPEND_RATIO, trial.spend / usualSpend(trial)),
  forecast: trial.expected_spend / usualSpend(trial),
  features: trial.features,
  strength: couponStrength(trial),
});

export interface CouponEffects {
  verdict: keyof typeof VERDICTS;
  treated: number;
  holdout: number;
  /** Each is the effect of one coupon, or null while it is too early. The first two are shares, and the others money. */
  retention: Estimate | null;
  share_of_usual_spend: Estimate | null;
  spend: Estimate | null;
  net_spend: Estimate | null;
  /** The net spend that all the measured coupons brought in together. */
  total_gain: Estimate | null;
}

function chooseVerdict(netSpend: Estimate | null): CouponEffects['verdict'] {
  if (!netSpend) return 'too-early';
  if (netSpend.low > 0) return 'pays';
  return netSpend.high < 0 ? 'loses' : 'unclear';
}

export function estimateEffects(trials: Trial[]): CouponEffects {
  const estimateInMoney = (getOutcome: (trial: Trial) => number): Estimate | null =>
    estimateEffectOnTreated(
      trials.map((trial) => ({
        treated: trial.treated,
        propensity: trial.propensity,
        outcome: getOutcome(trial),
        forecast: trial.expected_spend,
      })),
    );
  const examples = trials.map(toExample);
  const net = estimateInMoney(({ spend, cost }) => spend - cost);
  const treated = trials.length - countHoldouts(trials);
  return {
    verdict: chooseVerdict(net),
    treated,
    holdout: countHoldouts(trials),
    retention: estimateEffectOnTreated(
      examples.map((example, row) => ({ ...example, outcome: Number(trials[row].retained) })),
    ),
    share_of_usual_spend: estimateEffectOnTreated(examples),
    spend: estimateInMoney(({ spend }) => spend),
    net_spend: net,
    total_gain: net && { value: treated * net.value, low: treated * net.low, high: treated * net.high },
  };
}

/** Until the experiment is large enough to estimate uplift, coupons go where the most is at risk. */
export const RISK_TARGETING: Targeting = { name: 'risk', expectedSaving: ({ loss_at_risk }) => loss_at_risk };

/** The holdout is the scarce arm, so it sets how much can be learned. */
export const MIN_HOLDOUTS = { curves: 100, targeting: 500 };

const canEstimateUplift = (trials: Trial[]): boolean => countHoldouts(trials) >= MIN_HOLDOUTS.targeting;

export function chooseTargeting(trials: Trial[]): Targeting {
  if (!canEstimateUplift(trials)) return RISK_TARGETING;
  const uplift = fitUplift(trials.map(toExample));
  return {
    name: 'uplift',
    expectedSaving: (offer) => uplift(offer.features) * couponStrength(offer) * usualSpend(offer),
  };
}

export type QiniCurves = Record<Targeting['name'], QiniCurve>;

const FOLDS = 5;

/** Compares the two targetings by cross-validation, so each trial's uplift comes from a model that has not seen it. */
export function computeQiniCurves(trials: Trial[]): QiniCurves | null {
  if (countHoldouts(trials) < MIN_HOLDOUTS.curves) return null;
  const examples = trials.map(toExample);
  const fitWithoutFold = (fold: number) => fitUplift(examples.filter((_, row) => row % FOLDS !== fold));
  const models = Array.from({ length: FOLDS }, (_, fold) => fitWithoutFold(fold));
  const uplifts = trials.map((trial, row) => models[row % FOLDS](trial.features) * couponStrength(trial));
  const risks = trials.map((trial) => trial.spend_at_risk / usualSpend(trial));
  return { uplift: computeQiniCurve(examples, uplifts), risk: computeQiniCurve(examples, risks) };
}

export interface TrialAnalysis {
  effect: CouponEffects;
  /** The targeting that the next plan will use. */
  targeting: Targeting['name'];
  /** This is null until the holdout is large enough. */
  qini: QiniCurves | null;
}

export function analyzeTrials(trials: Trial[]): TrialAnalysis {
  return {
    effect: estimateEffects(trials),
    targeting: canEstimateUplift(trials) ? 'uplift' : 'risk',
    qini: computeQiniCurves(trials),
  };
}
