/** The recurring jobs. A timer runs them in `serve`, and BullMQ in a cluster. */
import { z } from 'zod';
import { type Destination, deliver, deliveryJob } from '../outbox/outbox.ts';
import type { Service } from '../service/service.ts';
import { fromEnvironment } from '../settings.ts';
import { closedDays } from '../store/days.ts';
import { alertOnOutages } from './alerts.ts';
import { guardRevenue } from './auction-rollout.ts';
import { retrainAuction } from './auction-train.ts';
import { isBackfilling } from './backfill.ts';
import { issueCoupons } from './coupons.ts';
import { isBehind, type ScoreDay, scoreDueDays } from './daily.ts';
import { closeDueDays } from './days.ts';
import { monitor } from './monitor.ts';
import { retrainIfDue } from './retrain.ts';
import { scoreDay } from './score.ts';
import { champions } from './series.ts';

/** It asks the store what is due, does that and records it, so it may run twice, even at once. */
export interface RecurringJob {
  name: string;
  /** Which of a cluster's services runs it. */
  role: 'scorer' | 'trainer' | 'outbox';
  everyMs: number;
  run(): Promise<unknown>;
}

const SECOND = 1000;

const scheduleSettings = z.object({ retrain: z.stringbool().default(true) });

/** A first model that came half way through a load of history would take the rest of it for news, and send its alerts. */
async function isLoadingFirstHistory(service: Service): Promise<boolean> {
  if ((await champions(service.store)).length > 0) return false;
  const sources = await closedDays(service.store);
  return (await Promise.all(sources.map(({ source, last }) => isBackfilling(service, source, last)))).includes(true);
}

async function retrain(service: Service): Promise<void> {
  if ((await isBehind(service)) || (await isLoadingFirstHistory(service))) return;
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
  const retrains = fromEnvironment(scheduleSettings).retrain;
  return [
    { name: 'close-days', role: 'scorer', everyMs: SECOND, run: () => closeDueDays(service) },
    { name: 'watch-feeds', role: 'scorer', everyMs: SECOND, run: () => alertOnOutages(service) },
    { name: 'score-days', role: 'scorer', everyMs: SECOND, run: () => scoreDueDays(service, score) },
    { name: 'coupons', role: 'scorer', everyMs: SECOND, run: () => issueCoupons(service) },
    { name: 'retrain', role: 'trainer', everyMs: 2 * SECOND, run: async () => retrains && retrain(service) },
    { name: 'monitor', role: 'trainer', everyMs: 10 * SECOND, run: () => monitor(service) },
    {
      name: 'retrain-auction',
      role: 'trainer',
      everyMs: service.settings.auctionRetrainMinutes * 60 * SECOND,
      run: () => retrainAuction(service),
    },
    {
      name: 'guard-revenue',
      role: 'scorer',
      everyMs: Math.min(30, 60 * service.settings.auctionRetrainMinutes) * SECOND,
      run: () => guardRevenue(service),
    },
    ...destinations.map(
      (destination): RecurringJob => ({
        name: deliveryJob(destination.name),
        role: 'outbox',
        everyMs: SECOND,
        run: () => deliver(service, destination),
      }),
    ),
  ];
}
