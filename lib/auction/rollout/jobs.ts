/** Sets and reports the champion's share of live traffic, and takes it back if revenue falls. */

import { raiseAlerts } from '../../alerts/jobs.ts';
import { UserError } from '../../base/errors.ts';
import { formatPercent } from '../../base/format.ts';
import { DEFAULT_SOURCE } from '../../ingest/deliveries.ts';
import type { Context } from '../../platform/process/context.ts';
import type { ServiceContext } from '../../platform/process/service.ts';
import { loadArmStatistics } from '../logs/buffer-store.ts';
import { auctionState, loadChampionMechanism } from '../training/store.ts';
import { type AbTest, analyzeAbTest, breaksGuardrail } from './ab-test.ts';

import { changeRollout, INITIAL_ROLLOUT, type Rollout, type RolloutChange } from './rollout.ts';

const HOUR_MS = 3_600_000;
const savedRollout = auctionState<Rollout>('rollout');

export const loadRollout = async ({ store }: Context): Promise<Rollout> =>
  (await savedRollout.read(store)) ?? INITIAL_ROLLOUT;

export type RolloutReport = Rollout & { champion: string | null; experiment: AbTest };

export async function reportRollout(context: Context): Promise<RolloutReport> {
  const rollout = await loadRollout(context);
  const { since, until } = rollout;
  const arms = since ? await loadArmStatistics(context.store, since, until ?? new Date().toISOString()) : [];
  const champion = (await loadChampionMechanism(context.store))?.id ?? null;
  return { ...rollout, champion, experiment: analyzeAbTest(arms) };
}

export async function setShare(context: Context, change: RolloutChange): Promise<RolloutReport> {
  const rollout = changeRollout(await loadRollout(context), change, new Date().toISOString());
  if (rollout.share > 0 && !(await loadChampionMechanism(context.store))) {
    throw new UserError('conflict', 'There is no learned mechanism to give traffic to. Run: adkeep auction train');
  }
  await savedRollout.put(context.store, rollout);
  return reportRollout(context);
}

/**
 * Takes the share back if revenue has fallen past the guardrail. Only an operator can give it again. The last hour is
 * also tested on its own, so that a long good run cannot hide a bad new champion.
 */
export async function checkGuardrail(context: ServiceContext): Promise<void> {
  const rollout = await loadRollout(context);
  if (rollout.share === 0 || !rollout.since) return;
  const now = new Date().toISOString();
  const hourAgo = new Date(Date.parse(now) - HOUR_MS).toISOString();
  await context.caughtUp();
  for (const from of hourAgo > rollout.since ? [rollout.since, hourAgo] : [rollout.since]) {
    const abTest = analyzeAbTest(await loadArmStatistics(context.store, from, now));
    if (!breaksGuardrail(abTest, rollout.guardrail)) continue;
    const fall = formatPercent(1 - (abTest.ratios.rpm?.value ?? 0), 1);
    const message = `The learned auction earned ${fall} less than GSP, which is past the guardrail. GSP now runs every auction.`;
    const id = `drift:auction:${rollout.since}`;
    // The alert comes first, so that a crash between the two writes cannot lose it.
    await raiseAlerts(context, [{ id, time: now, source: DEFAULT_SOURCE, message, kind: 'drift' }]);
    await savedRollout.put(context.store, { ...rollout, share: 0, until: now, pulled_back: true });
    return context.log.warn(message);
  }
}
