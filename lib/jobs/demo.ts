/** The demo's data: a simulated marketplace whose history ends yesterday. */
import type { Action, Report } from '../../schemas/generated.ts';
import { noProgress, type Progress } from '../progress.ts';
import { zoneNamed } from '../records/zone.ts';
import { Marketplace } from '../simulate/marketplace.ts';
import { ingestFile } from './ingest.ts';
import type { Ports } from './ports.ts';

export interface DemoOptions {
  advertisers: number;
  days: number;
  seed: number;
  progress?: Progress;
}

/** Stores the history, and returns the marketplace, whose next step is today. */
export async function storeSimulation(
  ports: Ports,
  { advertisers, days, seed, progress = noProgress }: DemoOptions,
): Promise<Marketplace> {
  const market = new Marketplace({ advertisers, seed, start: zoneNamed(ports.settings.timeZone).today() - days });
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
  return market;
}
