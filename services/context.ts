/** Opens the store with the features' recovery steps. Commands, `serve` and replicas all use this list. */

import { withdrawResults } from '../lib/churn/scoring/withdraw-jobs.ts';
import { forgetWhatIsDue } from '../lib/forgetting/jobs.ts';
import { applyTimeZone } from '../lib/ingest/actions/jobs.ts';
import { applyCurrencySetting } from '../lib/ingest/currency/jobs.ts';
import { finishInterruptedImports } from '../lib/ingest/imports/publish-jobs.ts';
import { type Context, type ContextOptions, openContext, type RecoveryStep } from '../lib/platform/process/context.ts';
import { importKinds } from './import-kinds.ts';

export const recovery: RecoveryStep[] = [
  applyTimeZone,
  (context) => finishInterruptedImports(context, importKinds),
  applyCurrencySetting,
  withdrawResults,
  forgetWhatIsDue,
];

/** A day is complete only when these inputs have been stored, so `caughtUp()` waits for them by default. */
export const DAY_INPUTS = ['reports', 'actions'];
const AUCTION_INPUTS = ['auctions', 'feedback'];

export const openRecoveredContext = (options: ContextOptions): Promise<Context> =>
  openContext({ ...options, recovery });

/** A command that is pointed at a cluster also waits for the records that Kafka still holds. */
export async function openCommandContext(data?: string): Promise<Context> {
  const context = await openRecoveredContext({ data, early: true });
  if (!context.settings.kafkaBrokers) return context;
  const caughtUp = async (inputs = [...DAY_INPUTS, ...AUCTION_INPUTS]): Promise<void> =>
    (await import('../lib/platform/kafka/admin.ts')).waitForKafka(inputs);
  return { ...context, caughtUp };
}
