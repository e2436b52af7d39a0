/** Stores a simulated marketplace's history for the demo. */
import type { Action, Report } from '../../../schemas/generated.ts';
import { noProgress, type Progress } from '../../base/progress.ts';
import { getTimeZone } from '../../base/time-zone.ts';
import { ingestFile } from '../../ingest/imports/staging-jobs.ts';
import type { Context } from '../../platform/process/context.ts';
import { Marketplace } from '../advertisers/marketplace.ts';

export interface DemoOptions {
  advertisers: number;
  days: number;
  seed: number;
  progress?: Progress;
}

/** Stores the marketplace's next days, as a file of reports and one of actions. */
export async function storeDays(
  context: Context,
  market: Marketplace,
  days: number,
  progress = noProgress,
): Promise<void> {
  const actions: Action[][] = [];
  function* reports(): Generator<Report[]> {
    while (actions.length < days) {
      const day = market.step();
      actions.push(day.actions);
      progress('Simulating', actions.length / days);
      yield day.reports;
    }
  }
  await ingestFile(context, { kind: 'reports', path: 'simulated reports', batches: reports() });
  await ingestFile(context, { kind: 'actions', path: 'simulated actions', batches: actions });
}

/** Stores a history that ends yesterday. */
export function storeSimulation(context: Context, { advertisers, days, seed, progress }: DemoOptions): Promise<void> {
  const start = getTimeZone(context.settings.timeZone).today() - days;
  return storeDays(context, new Marketplace({ advertisers, seed, start }), days, progress);
}
