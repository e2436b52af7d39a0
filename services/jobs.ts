/** Every recurring job. A timer runs them in `serve`, and BullMQ in a cluster. */
import { createDeliveryJobs, createHttpDestinations } from '../lib/alerts/jobs.ts';
import { auctionJobs } from '../lib/auction/jobs.ts';
import { callJobs } from '../lib/calls/jobs.ts';
import { churnJobs, churnQueueWorkers } from '../lib/churn/jobs.ts';
import { couponJobs } from '../lib/coupons/jobs.ts';
import { forgettingJobs } from '../lib/forgetting/jobs.ts';
import { createImportRecoveryJob } from '../lib/ingest/imports/recovery-jobs.ts';
import { ingestJobs } from '../lib/ingest/jobs.ts';
import type { ServiceContext } from '../lib/platform/process/service.ts';
import type { QueueWorker, RecurringJob } from '../lib/platform/queue/job.ts';
import { importKinds } from './import-kinds.ts';
import { outboxTopics } from './topics.ts';

export const featureJobs: RecurringJob[] = [
  ...ingestJobs,
  ...churnJobs,
  ...callJobs,
  ...couponJobs,
  ...auctionJobs,
  ...forgettingJobs,
];

export const queueWorkers: QueueWorker[] = [...churnQueueWorkers];

/** Adds to the features' jobs one for each webhook or Slack destination that the settings name. */
export const createJobs = (context: ServiceContext): RecurringJob[] => [
  ...featureJobs,
  createImportRecoveryJob(importKinds),
  ...createDeliveryJobs(createHttpDestinations(context, outboxTopics)),
];
