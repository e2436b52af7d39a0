/** Renders the results of the auction commands as text for the terminal. */

import { sampleEvenly } from '../base/collections.ts';
import { formatCount, formatDecimal, formatPercent, withSign } from '../base/format.ts';
import type { Estimate } from '../base/statistics/intervals.ts';
import { formatTable, joinParagraphs } from '../base/text-table.ts';
import type { AuctionMetrics } from './metrics.ts';
import { METRIC_NAMES, METRICS } from './metrics.ts';
import type { Audit } from './training/audit.ts';
import type { Frontier } from './training/frontier.ts';
import type { AuctionTraining } from './training/jobs.ts';
import type { AdvertiserImpact } from './training/tolerance.ts';

export const formatChange = (ratio: number): string => withSign(formatPercent(ratio - 1, 1));
export const formatChangeWithInterval = ({ value, low, high }: Estimate): string =>
  `${formatChange(value)} (${formatChange(low)} to ${formatChange(high)})`;

const formatChanges = (metrics: AuctionMetrics): string =>
  formatTable([Object.fromEntries(METRICS.map((metric) => [METRIC_NAMES[metric], formatChange(metrics[metric])]))]);

const formatImpact = ({ kept, share_below, shortfall }: AdvertiserImpact): string =>
  `Advertisers keep ${formatPercent(kept)} of their utility. ${formatPercent(share_below)} of them are below the tolerance, ` +
  `and what they lack beyond chance is ${formatPercent(shortfall, 1)} of all utility.`;

const STATE_MESSAGES: Record<AuctionTraining['state'], string> = {
  champion: 'is the champion. It gets live traffic only in the share that is set by: adkeep auction share',
  waiting: 'passed the gate, but the champion is pinned or has just changed.',
  refused: 'was refused, and the mechanism in use stays.',
};

export function renderTraining({ id, state, logs, gate }: AuctionTraining): string {
  const { objective, metrics, advertisers } = gate.challenger;
  return joinParagraphs(
    `Learned from ${formatCount(logs)} logs. On the last ${formatCount(gate.held_out)}, held out, the objective is ` +
      `${formatChangeWithInterval(objective)} against the mechanism that wrote them.`,
    formatChanges(metrics),
    formatImpact(advertisers),
    'These are estimates: the bids in the logs were answers to another mechanism.',
    `${gate.reason}\n${id} ${STATE_MESSAGES[state]}`,
  );
}

export function renderAudit(audit: Audit & { mechanism: string }): string {
  const { value, low, high } = audit.incentive_compatibility;
  const rows = [
    ['Monotonicity (T_m)', formatDecimal(audit.monotonicity), '1: a higher bid always scores higher'],
    [
      'Price over the exact price (PER)',
      formatDecimal(audit.price_error_ratio),
      '1: the lowest bid that keeps the slot',
    ],
    [
      'Truthfulness (i-SIC)',
      `${formatDecimal(value)} (${formatDecimal(low)} to ${formatDecimal(high)})`,
      '1, with one slot only',
    ],
    [
      'Winners content with their slot',
      formatPercent(audit.symmetric_nash.holds),
      '100%: a symmetric Nash equilibrium',
    ],
    ['Utility to gain from another slot', formatPercent(audit.symmetric_nash.regret, 1), '0%'],
  ];
  return joinParagraphs(
    `${audit.mechanism}, on the newest ${formatCount(audit.auctions)} logs, with bids taken as values.`,
    formatTable(rows.map(([Check, Result, Ideal]) => ({ Check, Result, Ideal }))),
    `Estimated against the mechanism that wrote the logs:\n${formatChanges(audit.metrics)}`,
    formatImpact(audit.advertisers),
  );
}

export const renderFrontier = ({ curves }: { curves: Frontier }): string =>
  joinParagraphs(
    'Estimated changes against the mechanism that wrote the logs. --json has every point.',
    ...curves.map(({ metric, ...points }) =>
      formatTable(
        Object.entries(points).flatMap(([Mechanism, all]) =>
          [...sampleEvenly(all.slice(0, -1), 4), ...all.slice(-1)].map(({ rpm, other }) => ({
            Mechanism,
            Revenue: formatChange(rpm),
            [METRIC_NAMES[metric]]: formatChange(other),
          })),
        ),
      ),
    ),
  );
