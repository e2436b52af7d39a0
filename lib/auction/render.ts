/** Renders the results of the auction commands as text for the terminal. */

import { sampleEvenly } from '../base/collections.ts';
import { formatCount, formatDecimal, formatPercent, withSign } from '../base/format.ts';
import type { Estimate } from '../base/statistics/intervals.ts';
import { formatTable, joinParagraphs } from '../base/text-table.ts';
import { type AuctionMetrics, METRIC_NAMES, METRICS } from './metrics.ts';
import type { Audit } from './training/audit.ts';
import type { Frontier } from './training/frontier.ts';
import type { AuctionTraining } from './training/jobs.ts';
import type { AdvertiserImpact } from './training/tolerance.ts';

export const formatChange = (ratio: number): string => withSign(formatPercent(ratio - 1, 1));
export const formatChangeWithInterval = ({ value, low, high }: Estimate): string =>
  `${formatChange(value)} (${formatChange(low)} to ${formatChange(high)})`;

const formatChanges = (metrics: AuctionMetrics): string =>
  formatTable([Object.fromEntries(METRICS.map((metric) => [METRIC_NAMES[metric], formatChange(metrics[metric])]))]);

const formatImpact = ({ kept, nine_in_ten_keep, share_below }: AdvertiserImpact): string =>
  `Advertisers as a whole keep ${formatPercent(kept)} of their utility. The tolerance does not cover each one: ` +
  `${formatPercent(share_below)} of them lose more than it, and nine in ten keep at least ${formatPercent(nine_in_ten_keep)}.`;

function describeTuned({ formula, reserve }: NonNullable<AuctionTraining['gate']['tuned']>): string {
  const round = (value: number): number => Number(value.toPrecision(3));
  const name =
    'squash' in formula
      ? `GSP with a squash of ${round(formula.squash)}`
      : `uGSP with lambdas of ${formula.lambdas.map(round).join(', ')}`;
  return `${name}, a reserve price of ${round(reserve.price)} and a reserve score of ${round(reserve.score)}`;
}

const STATE_MESSAGES: Record<AuctionTraining['state'], string> = {
  champion: 'is the champion. It gets live traffic only in the share that is set by: adkeep auction share',
  waiting: 'passed the gate, but the champion is pinned or has just changed.',
  refused: 'was refused, and the mechanism in use stays.',
};

export function renderTraining({ id, state, logs, settings, gate }: AuctionTraining): string {
  const { objective, intervals, advertisers, if_frozen: frozen } = gate.challenger;
  const rows = METRICS.filter((metric) => Number.isFinite(intervals[metric].value)).map((metric) => ({
    Metric: METRIC_NAMES[metric],
    Goal: [
      settings.weights[metric] > 0 && `weight ${formatDecimal(settings.weights[metric], 2)}`,
      settings.protect.includes(metric) && 'no loss',
    ]
      .filter(Boolean)
      .join(', '),
    'Settled (95% interval)': formatChangeWithInterval(intervals[metric]),
    ...(frozen && { 'If bids stay': formatChange(frozen.metrics[metric]) }),
  }));
  const runnerUp = gate.runner_up && formatChange(gate.runner_up.objective);
  return joinParagraphs(
    `Once bidders have settled, the objective is forecast at ${formatChangeWithInterval(objective)} against the mechanism ` +
      `that wrote the logs. It learned from ${formatCount(logs)} logs, and was judged on ${formatCount(gate.held_out)} of the newest, held out.`,
    formatTable(rows),
    frozen &&
      'Some ads have no bid_strategy, so it must pass whether their bids react or stay, and the intervals span both.',
    formatImpact(advertisers),
    gate.tuned
      ? `This is ${describeTuned(gate.tuned)}. The learned mechanism, at ${runnerUp}, did no better within the constraints.`
      : `The best tuned GSP or uGSP is forecast at ${runnerUp}.`,
    `${gate.reason}\n${id} ${STATE_MESSAGES[state]}`,
  );
}

export function renderAudit(audit: Audit & { mechanism: string }): string {
  const { monotonicity, price_error_ratio: priceRatio, incentive_compatibility: sic, symmetric_nash: nash } = audit;
  const truthfulness = `${formatDecimal(sic.value)} (${formatDecimal(sic.low)} to ${formatDecimal(sic.high)})`;
  const rows = [
    ['Monotonicity (T_m)', formatDecimal(monotonicity), '1: a higher bid always scores higher'],
    ['Price over the exact price (PER)', formatDecimal(priceRatio), '1: the lowest bid that keeps the slot'],
    ['Truthfulness (i-SIC)', truthfulness, '1, with one slot only'],
    ['Winners content with their slot', formatPercent(nash.holds), '100%: a symmetric Nash equilibrium'],
    ['Utility to gain from another slot', formatPercent(nash.regret, 1), '0%'],
  ];
  return joinParagraphs(
    `${audit.mechanism}, on the newest ${formatCount(audit.auctions)} logs, with bids taken as values.`,
    formatTable(rows.map(([Check, Result, Ideal]) => ({ Check, Result, Ideal }))),
    `Forecast against the mechanism that wrote the logs, once bidders have settled:\n${formatChanges(audit.metrics)}`,
    formatImpact(audit.advertisers),
  );
}

export const renderFrontier = ({ curves }: { curves: Frontier }): string =>
  joinParagraphs(
    'Forecast changes against the mechanism that wrote the logs, once bidders have settled. --json has every point.',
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
