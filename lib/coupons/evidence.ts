/** What past coupons have shown: whether they pay, and how to choose the next ones. */
import { type Estimate, sum } from '../churn/metrics.ts';
import { estimateEffect } from './effect.ts';
import { OUTCOME_DAYS } from './experiment.ts';
import type { Offer, Targeting } from './plan.ts';
import { fitUplift, type Qini, qini } from './uplift.ts';

/** One who was chosen, and what it did in the OUTCOME_DAYS after. */
export interface Trial extends Offer {
  treated: boolean;
  spend: number;
  retained: boolean;
  /** What its coupon cost the marketplace. */
  cost: number;
}

export interface Effects {
  verdict: 'too-early' | 'unclear' | 'pays' | 'loses';
  treated: number;
  holdout: number;
  /** Each is for one coupon, and null while it is too early. */
  retention: Estimate | null;
  spend: Estimate | null;
  net_spend: Estimate | null;
}

export function effectsOf(trials: Trial[]): Effects {
  const on = (outcome: (trial: Trial) => number, forecast = (trial: Trial): number => trial.expected_spend) =>
    estimateEffect(
      trials.map((trial) => ({ treated: trial.treated, outcome: outcome(trial), forecast: forecast(trial) })),
    );
  const net = on(({ spend, cost }) => spend - cost);
  const treated = sum(trials.map((trial) => trial.treated));
  return {
    verdict: !net ? 'too-early' : net.low > 0 ? 'pays' : net.high < 0 ? 'loses' : 'unclear',
    treated,
    holdout: trials.length - treated,
    retention: on(
      ({ retained }) => Number(retained),
      (trial) => trial.expected_spend / usualSpend(trial),
    ),
    spend: on(({ spend }) => spend),
    net_spend: net,
  };
}

/** Until the experiment knows better, all that is at risk counts as savable. */
export const BY_RISK: Targeting = { name: 'risk', saving: ({ spend_at_risk }) => spend_at_risk };

/** The holdout is the scarce arm, so it sets how much can be learned. */
export const HOLDOUTS_FOR_UPLIFT = 100;
const FOLDS = 5;

const usualSpend = ({ daily_spend }: Offer): number => daily_spend * OUTCOME_DAYS;

/** A capped coupon is small beside the advertiser's spend, and may do less. */
const featuresOf = ({ features, offer, daily_spend }: Offer) => ({ ...features, dose: offer / daily_spend });

/** The model sees spend as a share of the usual, up to double, so that a few giants do not decide it. */
function byUplift(trials: Trial[]): Targeting {
  const uplift = fitUplift(
    trials.map((trial) => ({
      treated: trial.treated,
      outcome: Math.min(2, trial.spend / usualSpend(trial)),
      features: featuresOf(trial),
    })),
  );
  return { name: 'uplift', saving: (offer) => uplift(featuresOf(offer)) * usualSpend(offer) };
}

export interface Lesson {
  targeting: Targeting;
  /** Net spend gained by each order of past coupons. Null until the experiment holds enough. */
  qini: Record<Targeting['name'], Qini> | null;
}

/** Uplift takes over once it ranks trials that it was not fitted to better than risk does. */
export function learnFrom(trials: Trial[]): Lesson {
  const treated = sum(trials.map((trial) => trial.treated));
  if (Math.min(treated, trials.length - treated) < HOLDOUTS_FOR_UPLIFT) return { targeting: BY_RISK, qini: null };
  const models = Array.from({ length: FOLDS }, (_, fold) => byUplift(trials.filter((_, row) => row % FOLDS !== fold)));
  const curveOf = (targetingFor: (row: number) => Targeting): Qini =>
    qini(
      trials.map(({ treated, spend, cost, expected_spend }) => ({
        treated,
        outcome: spend - cost,
        forecast: expected_spend,
      })),
      trials.map((trial, row) => targetingFor(row).saving(trial) / trial.offer),
      trials.map(({ offer }) => offer),
    );
  const curves = { risk: curveOf(() => BY_RISK), uplift: curveOf((row) => models[row % FOLDS]) };
  return { targeting: curves.uplift.area > curves.risk.area ? byUplift(trials) : BY_RISK, qini: curves };
}
