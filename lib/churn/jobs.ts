/** What churn asks of the services: its recurring jobs, its queue and its outbox topic. */
import type { OutboxTopic } from '../alerts/outbox/store.ts';
import type { QueueWorker, RecurringJob } from '../platform/queue/job.ts';
import { redoWithdrawnBacktests } from './backtest/jobs.ts';
import { monitorModels } from './monitoring/jobs.ts';
import { shardWorker } from './scoring/pass-jobs.ts';
import { scoreTopic } from './scoring/store.ts';
import { retrainOnSchedule } from './training/retrain-jobs.ts';

export const churnJobs: RecurringJob[] = [
  { name: 'retrain', service: 'trainer', everySeconds: 2, run: retrainOnSchedule },
  { name: 'redo-backtests', service: 'trainer', everySeconds: 10, run: redoWithdrawnBacktests },
  { name: 'monitor', service: 'trainer', everySeconds: 10, run: monitorModels },
];

export const churnQueueWorkers: QueueWorker[] = [shardWorker];

export const churnTopics: OutboxTopic[] = [scoreTopic];
