/** Stores a simulated marketplace's history for the demo. */
import type { Action, Report } from '../../../schemas/generated.ts';
import { noProgress, type Progress } from '../../base/progress.ts';
import { getTimeZone } from '../../base/time-zone.ts';
import { ingestFile, publishFile, stageFile } from '../../ingest/imports/staging-jobs.ts';
import { ingestImportKinds } from '../../ingest/jobs.ts';
import type { Context } from '../../platform/process/context.ts';
import { warmUpWorkers } from '../../platform/process/workers.ts';
import { Marketplace } from '../advertisers/marketplace.ts';

export interface DemoOptions {
  advertisers: number;
  days: number;
  seed: number;
  progress?: Progress;
}

/** Stores a history that ends yesterday, or `daysLeft` earlier, and returns the marketplace at its end. */
export async function storeSimulation(context: Context, options: DemoOptions, daysLeft = 0): Promise<Marketplace> {
  const { advertisers, days, seed, progress = noProgress } = options;
  const start = getTimeZone(context.settings.timeZone).today() - daysLeft - days;
  const market = new Marketplace({ advertisers, seed, start });
  const actions: Action[][] = [];
  function* simulateReports(): Generator<Report[]> {
    while (actions.length < days) {
      const day = market.step();
      actions.push(day.actions);
      progress('Simulating', actions.length / days);
      yield day.reports;
    }
  }
  const reports = await stageFile(context, { kind: 'reports', path: 'simulated reports', batches: simulateReports() });
  await Promise.all([
    publishFile(context, reports, ingestImportKinds),
    ingestFile(context, { kind: 'actions', path: 'simulated actions', batches: actions }),
    warmUpWorkers(),
  ]);
  return market;
}
