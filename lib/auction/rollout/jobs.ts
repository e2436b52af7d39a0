/** The share of live traffic that the champion gets, what it did with it, and taking that share back. */

import { addAlerts } from '../../alerts/store.ts';
import { UserError } from '../../base/errors.ts';
import { percent } from '../../base/format.ts';
import { DEFAULT_SOURCE } from '../../ingest/deliveries.ts';
import type { Ports } from '../../platform/process/context.ts';
import type { Service } from '../../platform/process/service.ts';
import { armFigures } from '../logs/replay-buffer-store.ts';
import { auctionNote, championMechanism } from '../training/store.ts';
import { breaksGuardrail, type Experiment, experimentOf } from './experiment.ts';

export interface Rollout {
  /** At 0 the champion runs only in shadow. */
  share: number;
  /** The fall in revenue per request, against GSP's, at which the share is taken back. */
  guardrail: number;
  /** The A/B test's span. It starts afresh with each new share, since mixing two splits would bias it. */
  since: string | null;
  until: string | null;
  pulled_back: boolean;
}

const SHADOW: Rollout = { share: 0, guardrail: 0.05, since: null, until: null, pulled_back: false };
const HOUR_MS = 3_600_000;
const note = auctionNote<Rollout>('rollout');

export const currentRollout = async ({ store }: Ports): Promise<Rollout> => (await note.read(store)) ?? SHADOW;

export type RolloutReport = Rollout & { champion: string | null; experiment: Experiment };

export async function rolloutReport(ports: Ports): Promise<RolloutReport> {
  const rollout = await currentRollout(ports);
  const { since, until } = rollout;
  const arms = since ? await armFigures(ports.store, since, until ?? new Date().toISOString()) : [];
  const champion = (await championMechanism(ports.store))?.id ?? null;
  return { ...rollout, champion, experiment: experimentOf(arms) };
}

export async function setShare(ports: Ports, asked: { share?: number; guardrail?: number }): Promise<RolloutReport> {
  const [before, now] = [await currentRollout(ports), new Date().toISOString()];
  const { share = before.share, guardrail = before.guardrail } = asked;
  if (share > 0 && !(await championMechanism(ports.store))) {
    throw new UserError('conflict', 'There is no learned mechanism to give traffic to. Run: adkeep auction train');
  }
  const span = share > 0 ? { since: now, until: null, pulled_back: false } : { until: now };
  await note.put(ports.store, { ...before, ...(share !== before.share && span), share, guardrail });
  return rolloutReport(ports);
}

/**
 * Takes the share back if revenue has fallen past the guardrail. Only an operator gives it again. The last hour is
 * also judged alone, so that a long good run cannot hide a new champion that is bad.
 */
export async function guardRevenue(service: Service): Promise<void> {
  const rollout = await currentRollout(service);
  if (rollout.share === 0 || !rollout.since) return;
  const [now, hourAgo] = [0, HOUR_MS].map((ago) => new Date(Date.now() - ago).toISOString());
  await service.caughtUp();
  for (const from of hourAgo > rollout.since ? [rollout.since, hourAgo] : [rollout.since]) {
    const experiment = experimentOf(await armFigures(service.store, from, now));
    if (!breaksGuardrail(experiment, rollout.guardrail)) continue;
    const fall = percent(1 - (experiment.ratios.rpm?.value ?? 0), 1);
    const message = `The learned auction earned ${fall} less than GSP, which is past the guardrail. GSP now runs every auction.`;
    // The alert comes first, so that a crash between the two writes cannot lose it.
    const alert = { id: `drift:auction:${rollout.since}`, time: now, source: DEFAULT_SOURCE, message };
    await addAlerts(service.store, [{ ...alert, kind: 'drift' }]);
    await note.put(service.store, { ...rollout, share: 0, until: now, pulled_back: true });
    return service.log.warn(message);
  }
}
