/** What past coupons have shown: whether they pay, and how to choose the next ones. */
import type { Estimate } from '../base/numbers.ts';
import { estimateEffect, type VERDICTS } from './effect.ts';
import { OUTCOME_DAYS } from './experiment.ts';
import type { Offer, Targeting } from './plan.ts';
import { type Example, fitUplift, type Qini, qini } from './uplift.ts';

/** One who was chosen, and what it did in the OUTCOME_DAYS after. */
export interface Trial extends Offer {
  treated: boolean;
  spend: number;
  retained: boolean;
  /** What its coupon cost the marketplace. */
  cost: number;
}

const holdoutsIn = (trials: Trial[]): number => trials.filter(({ treated }) => !treated).length;
const usualSpend = ({ daily_spend }: Offer): number => daily_spend * OUTCOME_DAYS;

/** A capped coupon is worth less than a day's spend. It is taken to do less, though not in proportion. */
const strengthOf = ({ offer, daily_spend }: Offer): number => Math.sqrt(offer / daily_spend);

/** Spend as a share of the advertiser's own usual, up to double, so that a few giants do not drown out the rest. */
const exampleOf = (trial: Trial): Example => ({
  treated: trial.treated,
  outcome: Math.min(2, trial.spend / usualSpend(trial)),
  forecast: trial.expected_spend / usualSpend(trial),
  features: trial.features,
  strength: strengthOf(trial),
});

export interface Effects {
  verdict: keyof typeof VERDICTS;
  treated: number;
  holdout: number;
  /** Each is of one coupon, and null while it is too early. The first two are shares, and the others money. */
  retention: Estimate | null;
  share_of_usual_spend: Estimate | null;
  spend: Estimate | null;
  net_spend: Estimate | null;
}

export function effectsOf(trials: Trial[]): Effects {
  const inMoney = (outcomeOf: (trial: Trial) => number): Estimate | null =>
    estimateEffect(
      trials.map((trial) => ({ treated: trial.treated, outcome: outcomeOf(trial), forecast: trial.expected_spend })),
    );
  const examples = trials.map(exampleOf);
  const net = inMoney(({ spend, cost }) => spend - cost);
  return {
    verdict: !net ? 'too-early' : net.low > 0 ? 'pays' : net.high < 0 ? 'loses' : 'unclear',
    treated: trials.length - holdoutsIn(trials),
    holdout: holdoutsIn(trials),
    retention: estimateEffect(examples.map((example, row) => ({ ...example, outcome: Number(trials[row].retained) }))),
    share_of_usual_spend: estimateEffect(examples),
    spend: inMoney(({ spend }) => spend),
    net_spend: net,
  };
}

/** Until the experiment knows better, all that is at risk counts as savable. */
export const BY_RISK: Targeting = { name: 'risk', saving: ({ spend_at_risk }) => spend_at_risk };

/** The holdout is the scarce arm, so it sets how much can be learned. */
export const HOLDOUTS_NEEDED = { curves: 100, targeting: 500 };

const knowsUplift = (trials: Trial[]): boolean => holdoutsIn(trials) >= HOLDOUTS_NEEDED.targeting;

export function targetingFrom(trials: Trial[]): Targeting {
  if (!knowsUplift(trials)) return BY_RISK;
  const uplift = fitUplift(trials.map(exampleOf));
  return { name: 'uplift', saving: (offer) => uplift(offer.features) * strengthOf(offer) * usualSpend(offer) };
}

export type Curves = Record<Targeting['name'], Qini>;

const FOLDS = 5;

/** How well each ranking finds those whom a coupon sways. A trial's uplift comes from a model that has not seen it. */
export function qiniCurves(trials: Trial[]): Curves | null {
  if (holdoutsIn(trials) < HOLDOUTS_NEEDED.curves) return null;
  const examples = trials.map(exampleOf);
  const modelWithout = (fold: number) => fitUplift(examples.filter((_, row) => row % FOLDS !== fold));
  const models = Array.from({ length: FOLDS }, (_, fold) => modelWithout(fold));
  const uplifts = trials.map((trial, row) => models[row % FOLDS](trial.features) * strengthOf(trial));
  const risks = trials.map((trial) => trial.spend_at_risk / usualSpend(trial));
  return { uplift: qini(examples, uplifts), risk: qini(examples, risks) };
}

export interface Findings {
  effect: Effects;
  /** What the next plan will go by. */
  targeting: Targeting['name'];
  /** Null until the experiment holds enough. */
  qini: Curves | null;
}

export function findingsOf(trials: Trial[]): Findings {
  return { effect: effectsOf(trials), targeting: knowsUplift(trials) ? 'uplift' : 'risk', qini: qiniCurves(trials) };
}
