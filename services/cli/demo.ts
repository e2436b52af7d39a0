import { existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Command } from 'commander';
import type { DemoOptions } from '../../lib/jobs/demo.ts';
import type { Ports } from '../../lib/jobs/ports.ts';
import type { CallList } from '../../lib/jobs/run.ts';
import { action, type Invocation, integerOption } from './command.ts';
import { trust } from './describe.ts';
import { paragraphs, plural } from './format.ts';
import { progress, warn } from './output.ts';
import { renderLists } from './run.ts';

type Demo = CallList & { simulated: Pick<DemoOptions, 'advertisers' | 'days' | 'seed'> };

/**
 * Simulated records must never meet real ones. So the demo reads no settings, which could name a cluster or a webhook,
 * and its store is a temporary one unless --data names an empty folder.
 */
async function withDemoPorts<Result>(
  folder: string | undefined,
  work: (ports: Ports) => Promise<Result>,
): Promise<Result> {
  const { openPorts } = await import('../../lib/jobs/ports.ts');
  const inUse = folder && existsSync(folder) && readdirSync(folder).length > 0;
  if (inUse) warn(`${folder} is not empty, so the demo leaves it alone and uses a temporary store.`);
  const data = folder && !inUse ? folder : mkdtempSync(join(tmpdir(), 'adkeep-demo-'));
  try {
    const ports = await openPorts({ data, env: {} });
    return await work(ports).finally(() => ports.store.close());
  } finally {
    if (data !== folder) rmSync(data, { recursive: true, force: true });
  }
}

async function demo({ options: { data, advertisers, days, seed } }: Invocation<DemoOptions>): Promise<Demo> {
  const [{ storeSimulation }, { trainAndScore }] = await Promise.all([
    import('../../lib/jobs/demo.ts'),
    import('../../lib/jobs/run.ts'),
  ]);
  const simulated = { advertisers, days, seed };
  return withDemoPorts(data, async (ports) => {
    await storeSimulation(ports, { ...simulated, progress });
    return { simulated, ...(await trainAndScore(ports, { progress })) };
  });
}

function render({ simulated, ...list }: Demo): string {
  return paragraphs(
    `A simulated marketplace of about ${plural(simulated.advertisers, 'advertiser')} over ${plural(simulated.days, 'day')}. Nothing below is real.`,
    renderLists(list),
    list.too_little,
    list.model && trust(list.model),
    'On your own reports: adkeep run FILE',
  );
}

export function addDemo(program: Command): void {
  program
    .command('demo')
    .description('run the main job on a simulated marketplace, in a store of its own')
    .option('--advertisers <n>', 'on the first day, with about three units each', integerOption(1, 10_000), 500)
    .option('--days <n>', 'of history, up to yesterday', integerOption(1, 365), 90)
    .option('--seed <n>', 'of the marketplace', integerOption(), 1)
    .action(action(demo, render));
}
