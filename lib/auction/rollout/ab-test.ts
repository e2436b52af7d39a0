/** The A/B test of the champion against GSP, and the guardrail on its revenue. */

import { type Estimate, normalInterval } from '../../base/statistics/intervals.ts';
import type { AuctionMetrics } from '../metrics.ts';
import { type Metric, mapMetrics } from '../metrics.ts';

/** Means and variances are per request. */
export interface ArmStatistics {
  mechanism: string;
  auctions: number;
  explored: number;
  means: AuctionMetrics;
  variances: AuctionMetrics;
}

export interface AbTest {
  auctions: { learned: number; gsp: number; explored: number };
  /** Each metric under the champion, as a ratio to GSP. It is null while there are too few events to tell. */
  ratios: Record<Metric, Estimate | null>;
}

/** The number of events that each arm needs before a normal interval is reliable. */
const MIN_EVENTS = 30;
const UNDERLYING_EVENT: Record<Metric, Metric> = { rpm: 'ctr', ctr: 'ctr', acr: 'acr', cvr: 'cvr', gpm: 'cvr' };

/** The interval of each ratio comes from the delta method. */
export function analyzeAbTest(arms: ArmStatistics[]): AbTest {
  const treatment = arms.find(({ mechanism }) => mechanism === 'learned');
  const control = arms.find(({ mechanism }) => mechanism === 'gsp');
  const estimateRatio = (metric: Metric): Estimate | null => {
    if (!treatment || !control?.means[metric]) return null;
    if (Math.min(treatment.auctions, control.auctions) * control.means[UNDERLYING_EVENT[metric]] < MIN_EVENTS)
      return null;
    const ratio = treatment.means[metric] / control.means[metric];
    const variance =
      treatment.variances[metric] / treatment.auctions + (ratio ** 2 * control.variances[metric]) / control.auctions;
    return normalInterval(ratio, Math.sqrt(variance) / control.means[metric]);
  };
  return {
    auctions: { learned: treatment?.auctions ?? 0, gsp: control?.auctions ?? 0, explored: treatment?.explored ?? 0 },
    ratios: mapMetrics(estimateRatio),
  };
}

/** The test is repeated all the time, so a fall counts only beyond twice the interval's half-width, to limit false alarms. */
export const breaksGuardrail = ({ ratios: { rpm } }: AbTest, guardrail: number): boolean =>
  rpm !== null && rpm.value < 1 - guardrail && rpm.value + 2 * (rpm.high - rpm.value) < 1;
