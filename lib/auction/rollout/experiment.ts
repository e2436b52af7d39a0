/** The A/B test of the champion against GSP, and the guardrail on its revenue. */

import { type Estimate, estimate, mean } from '../../base/numbers.ts';
import { eachMetric, type Metric, type Metrics } from '../training/settings.ts';

/** Means and variances are per request. */
export interface ArmFigures {
  mechanism: string;
  auctions: number;
  explored: number;
  means: Metrics;
  variances: Metrics;
}

export interface Experiment {
  auctions: { learned: number; gsp: number; explored: number };
  /** The champion's over GSP's. Null while there are too few events to tell. */
  ratios: Record<Metric, Estimate | null>;
}

/** Events that each arm should have seen, before a normal interval means anything. */
const FEWEST_EVENTS = 30;
const EVENT_OF: Record<Metric, Metric> = { rpm: 'ctr', ctr: 'ctr', acr: 'acr', cvr: 'cvr', gpm: 'cvr' };

export function meanWithInterval(values: number[]): Estimate {
  const centre = mean(values);
  return estimate(centre, Math.sqrt(mean(values.map((value) => (value - centre) ** 2)) / values.length));
}

export function experimentOf(arms: ArmFigures[]): Experiment {
  const [ours, control] = ['learned', 'gsp'].map((name) => arms.find(({ mechanism }) => mechanism === name));
  const ratioOf = (metric: Metric): Estimate | null => {
    if (!ours || !control?.means[metric]) return null;
    if (Math.min(ours.auctions, control.auctions) * control.means[EVENT_OF[metric]] < FEWEST_EVENTS) return null;
    const ratio = ours.means[metric] / control.means[metric];
    const variance =
      ours.variances[metric] / ours.auctions + (ratio ** 2 * control.variances[metric]) / control.auctions;
    return estimate(ratio, Math.sqrt(variance) / control.means[metric]);
  };
  return {
    auctions: { learned: ours?.auctions ?? 0, gsp: control?.auctions ?? 0, explored: ours?.explored ?? 0 },
    ratios: eachMetric(ratioOf),
  };
}

/** It is looked at again and again, so the fall must be twice the interval's half-width: nearly four standard errors. */
export const breaksGuardrail = ({ ratios: { rpm } }: Experiment, guardrail: number): boolean =>
  rpm !== null && rpm.value < 1 - guardrail && rpm.value + 2 * (rpm.high - rpm.value) < 1;
