/** The auction commands' results, for people. */

import { count, decimal, percent, signed } from '../base/format.ts';
import { type Estimate, thinned } from '../base/numbers.ts';
import { paragraphs, table } from '../base/text-table.ts';
import type { RolloutReport } from './rollout/jobs.ts';
import type { Audit } from './training/audit.ts';
import type { Frontier } from './training/frontier.ts';
import type { AuctionTraining } from './training/jobs.ts';
import { METRIC_NAMES, METRICS, type Metrics } from './training/settings.ts';
import type { Standing } from './training/tolerance.ts';

const change = (ratio: number): string => signed(percent(ratio - 1, 1));
const changeWithin = ({ value, low, high }: Estimate): string => `${change(value)} (${change(low)} to ${change(high)})`;

const changes = (metrics: Metrics): string =>
  table([Object.fromEntries(METRICS.map((metric) => [METRIC_NAMES[metric], change(metrics[metric])]))]);

const standing = ({ kept, share_below, shortfall }: Standing): string =>
  `Advertisers keep ${percent(kept)} of their utility. ${percent(share_below)} of them are below the tolerance, ` +
  `and what they lack beyond chance is ${percent(shortfall, 1)} of all utility.`;

const OUTCOMES: Record<AuctionTraining['state'], string> = {
  champion: 'is the champion. It gets live traffic only in the share that is set by: adkeep auction share',
  waiting: 'passed the gate, but the champion is pinned or has just changed.',
  refused: 'was refused, and the mechanism in use stays.',
};

export function renderTraining({ id, state, logs, gate }: AuctionTraining): string {
  const { objective, metrics, advertisers } = gate.challenger;
  return paragraphs(
    `Learned from ${count(logs)} logs. On the last ${count(gate.held_out)}, held out, the objective is ` +
      `${changeWithin(objective)} against the mechanism that wrote them.`,
    changes(metrics),
    standing(advertisers),
    'These are estimates: the bids in the logs were answers to another mechanism.',
    `${gate.reason}\n${id} ${OUTCOMES[state]}`,
  );
}

export function renderAudit(audit: Audit & { mechanism: string }): string {
  const { value, low, high } = audit.incentive_compatibility;
  const rows = [
    ['Monotonicity (T_m)', decimal(audit.monotonicity), '1: a higher bid always scores higher'],
    ['Price over the exact price (PER)', decimal(audit.price_error_ratio), '1: the lowest bid that keeps the slot'],
    ['Truthfulness (i-SIC)', `${decimal(value)} (${decimal(low)} to ${decimal(high)})`, '1, with one slot only'],
    ['Winners content with their slot', percent(audit.symmetric_nash.holds), '100%: a symmetric Nash equilibrium'],
    ['Utility to gain from another slot', percent(audit.symmetric_nash.regret, 1), '0%'],
  ];
  return paragraphs(
    `${audit.mechanism}, on the newest ${count(audit.auctions)} logs, with bids taken as values.`,
    table(rows.map(([Check, Result, Ideal]) => ({ Check, Result, Ideal }))),
    `Estimated against the mechanism that wrote the logs:\n${changes(audit.metrics)}`,
    standing(audit.advertisers),
  );
}

export const renderFrontier = ({ curves }: { curves: Frontier }): string =>
  paragraphs(
    'Estimated changes against the mechanism that wrote the logs. --json has every point.',
    ...curves.map(({ metric, ...points }) =>
      table(
        Object.entries(points).flatMap(([Mechanism, all]) =>
          [...thinned(all.slice(0, -1), 4), ...all.slice(-1)].map(({ rpm, other }) => ({
            Mechanism,
            Revenue: change(rpm),
            [METRIC_NAMES[metric]]: change(other),
          })),
        ),
      ),
    ),
  );

export function renderRollout(report: RolloutReport): string {
  const { champion, share, guardrail, since, until, pulled_back, experiment } = report;
  if (!champion) return 'GSP runs every auction: there is no learned mechanism yet. Run: adkeep auction train';
  const { auctions, ratios } = experiment;
  const rows = METRICS.map((metric) => ({
    Metric: METRIC_NAMES[metric],
    'Against GSP (95% interval)': ratios[metric] ? changeWithin(ratios[metric]) : 'too early to tell',
  }));
  return paragraphs(
    share === 0
      ? `${champion} runs in shadow, and GSP runs every auction.`
      : `${champion} runs ${percent(share, 1)} of auctions.`,
    pulled_back && `Its share was taken back at ${until}, when revenue fell past the guardrail.`,
    share > 0 && share < 1 && `It is pulled back if revenue falls ${percent(guardrail, 1)} below GSP's.`,
    share === 1 && 'No auction is left to GSP, so there is no A/B test and NO GUARDRAIL. A share of 0.95 keeps both.',
    since &&
      `Since ${since}: ${count(auctions.learned)} auctions, ${count(auctions.explored)} of them explored, and ${count(auctions.gsp)} by GSP.`,
    since && table(rows),
  );
}
