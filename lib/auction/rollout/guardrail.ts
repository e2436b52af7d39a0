/** The guardrail, which decides whether a live test has gone badly enough to give all traffic back to GSP. */

import { formatPercent } from '../../base/format.ts';
import { type AuctionMetrics, METRIC_NAMES, METRICS, type Metric } from '../metrics.ts';
import { formatChange } from '../render.ts';
import { analyzeAbTest, type TestData } from './ab-test.ts';
import type { Rollout } from './rollout.ts';

/** What the guardrail reads from a mechanism's gate result. Those of release 0.1.0 have neither field. */
export interface Forecast {
  protects?: Metric[];
  /** The ratios between arms that share bidders, when the champion's share is near 0 and near 1. */
  challenger?: { request_split?: Record<'small' | 'large', Partial<AuctionMetrics>> };
}

/** The metrics that the guardrail watches, each with the ratio to GSP that it should show. */
export type Expectations = Partial<AuctionMetrics>;

/**
 * Revenue is always watched. Arms that share bidders should differ as the replay predicts. Separate arms should not fall
 * below GSP, except by what is predicted while bids are still those that answered GSP.
 */
export function expectRatios({ split, share }: Rollout, forecast: Forecast, isSettling: boolean): Expectations {
  const { protects = [], challenger } = forecast;
  function expectRatio(metric: Metric): number {
    const small = challenger?.request_split?.small[metric] ?? 1;
    const large = challenger?.request_split?.large[metric] ?? 1;
    if (split === 'request') return small + share * (large - small);
    return isSettling ? Math.min(1, small) : 1;
  }
  const watched = METRICS.filter((metric) => metric === 'rpm' || protects.includes(metric));
  return Object.fromEntries(watched.map((metric) => [metric, expectRatio(metric)]));
}

/** Several metrics are watched over several periods, and each hour is new, so each check must seldom be wrong. */
const FALSE_ALARM_RATE = 0.001;

/** Describes the first metric that is more than `guardrail` below what was expected of it, and below it beyond chance. */
export function findBreach(data: TestData, expectations: Expectations, guardrail: number): string | undefined {
  const { ratios } = analyzeAbTest(data, FALSE_ALARM_RATE);
  for (const metric of METRICS) {
    const ratio = ratios[metric];
    const expected = expectations[metric];
    if (!ratio || !expected || ratio.high >= expected || ratio.value >= (1 - guardrail) * expected) continue;
    const prediction = expected === 1 ? '' : `, where the replay predicted ${formatChange(expected)}`;
    const fall = `${METRIC_NAMES[metric]} stood at ${formatChange(ratio.value)} against GSP${prediction}`;
    return `${fall}, which is past the guardrail of ${formatPercent(guardrail, 1)}.`;
  }
  return undefined;
}
