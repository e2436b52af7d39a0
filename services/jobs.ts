/** The recurring jobs. A timer runs them in `serve`, and BullMQ in a cluster. */
import { type Destination, deliver, deliveryJob } from '../lib/alerts/outbox/jobs.ts';
import { guardRevenue } from '../lib/auction/rollout/jobs.ts';
import { retrainAuction } from '../lib/auction/training/jobs.ts';
import { monitor } from '../lib/churn/monitoring/jobs.ts';
import { champions } from '../lib/churn/scoring/checkpoint-store.ts';
import { isBehind, type ScoreDay, scoreDueDays } from '../lib/churn/scoring/daily-jobs.ts';
import { scoreDay } from '../lib/churn/scoring/jobs.ts';
import { retrainIfDue } from '../lib/churn/training/retrain-jobs.ts';
import { issueCoupons } from '../lib/coupons/jobs.ts';
import { closeDueDays } from '../lib/ingest/days/jobs.ts';
import { alertOnOutages, alertOnSilence, isLoadingHistory } from '../lib/ingest/feeds/jobs.ts';
import type { Service } from '../lib/platform/process/service.ts';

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
