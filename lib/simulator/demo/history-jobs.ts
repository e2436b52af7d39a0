/** The demo's data: a simulated marketplace. */
import type { Action, Report } from '../../../schemas/generated.ts';
import { noProgress, type Progress } from '../../base/progress.ts';
import { zoneNamed } from '../../base/time-zone.ts';
import { ingestFile } from '../../ingest/jobs.ts';
import type { Ports } from '../../platform/process/context.ts';
import { Marketplace } from '../marketplace.ts';

export interface DemoOptions {
  advertisers: number;
  days: number;
  seed: number;
  progress?: Progress;
}

/** Stores the marketplace's next days, as a file of reports and one of actions. */
export async function storeDays(ports: Ports, market: Marketplace, days: number, progress = noProgress): Promise<void> {
  const actions: Action[][] = [];
  function* reports(): Generator<Report[]> {
    while (actions.length < days) {
      const day = market.step();
      progress('Simulating', actions.push(day.actions) / days);
      yield day.reports;
    }
  }
  await ingestFile(ports, { kind: 'reports', path: 'simulated reports', batches: reports() });
  await ingestFile(ports, { kind: 'actions', path: 'simulated actions', batches: actions });
}

/** A history that ends yesterday. */
export function storeSimulation(ports: Ports, { advertisers, days, seed, progress }: DemoOptions): Promise<void> {
  const start = zoneNamed(ports.settings.timeZone).today() - days;
  return storeDays(ports, new Marketplace({ advertisers, seed, start }), days, progress);
}
