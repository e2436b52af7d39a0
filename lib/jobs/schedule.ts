/** The recurring jobs. A timer runs them in `serve`, and BullMQ in a cluster. */
import { type Destination, deliver, deliveryJob } from '../outbox/outbox.ts';
import type { Service } from '../service/service.ts';
import { guardRevenue } from './auction-rollout.ts';
import { retrainAuction } from './auction-train.ts';
import { issueCoupons } from './coupons.ts';
import { isBehind, type ScoreDay, scoreDueDays } from './daily.ts';
import { closeDueDays } from './days.ts';
import { alertOnOutages, alertOnSilence, isLoadingHistory } from './feeds.ts';
import { monitor } from './monitor.ts';
import { retrainIfDue } from './retrain.ts';
import { scoreDay } from './score.ts';
import { champions } from './series.ts';

/** Which of a cluster's services runs a job. */
type Role = 'scorer' | 'trainer';

/** It asks the store what is due, does that and records it, so it may run twice, even at once. */
export interface RecurringJob {
  name: string;
  role: Role;
  everyMs: number;
  run(): Promise<unknown>;
}

async function retrain(service: Service): Promise<void> {
  if (!service.settings.retrain || (await isBehind(service))) return;
  // A first model that came half way through a load of history would take the rest of it for news, and send its alerts.
  if ((await champions(service.store)).length === 0 && (await isLoadingHistory(service))) return;
  const trainings = await retrainIfDue(service);
  if (trainings.length === 0) return;
  service.log.info({ models: trainings.length }, 'trained');
  service.wake('score-days');
}

export function recurringJobs(
  service: Service,
  destinations: Destination[],
  score: ScoreDay = scoreDay,
): RecurringJob[] {
  const auctionSeconds = 60 * service.settings.auctionRetrainMinutes;
  const job = (name: string, role: Role, seconds: number, run: (service: Service) => Promise<unknown>) => ({
    name,
    role,
    everyMs: 1000 * seconds,
    run: () => run(service),
  });
  return [
    job('close-days', 'scorer', 1, closeDueDays),
    job('watch-feeds', 'scorer', 1, alertOnOutages),
    job('watch-silence', 'scorer', 600, alertOnSilence),
    job('score-days', 'scorer', 1, () => scoreDueDays(service, score)),
    job('coupons', 'scorer', 1, issueCoupons),
    job('guard-revenue', 'scorer', Math.min(30, auctionSeconds), guardRevenue),
    job('retrain', 'trainer', 2, retrain),
    job('monitor', 'trainer', 10, monitor),
    job('retrain-auction', 'trainer', auctionSeconds, retrainAuction),
    ...destinations.map((to) => job(deliveryJob(to.name), 'scorer', 1, () => deliver(service, to))),
  ];
}
