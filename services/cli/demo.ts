import { existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Command } from 'commander';
import { UserError } from '../../lib/base/errors.ts';
import { plural } from '../../lib/base/format.ts';
import { paragraphs } from '../../lib/base/text-table.ts';
import { renderLists } from '../../lib/calls/run/commands.ts';
import type { CallList } from '../../lib/calls/run/jobs.ts';
import { trust } from '../../lib/churn/training/describe.ts';
import { action, type Invocation, integerOption } from '../../lib/platform/cli/command.ts';
import { print, progress, warn } from '../../lib/platform/cli/output.ts';
import type { Ports } from '../../lib/platform/process/context.ts';
import type { DemoOptions } from '../../lib/simulator/demo/history-jobs.ts';
import { type Address, withAddress } from './serve.ts';

type Options = Invocation<DemoOptions & Address & { serve?: boolean }>['options'];
type Demo = CallList & { simulated: Pick<DemoOptions, 'advertisers' | 'days' | 'seed'> };

/** Until `serve` takes the signals over. Left to their default, they would skip the clean-up on exit. */
const quit = (): never => process.exit(130);
const SIGNALS = ['SIGINT', 'SIGTERM'];

/**
 * Simulated records must never meet real ones. So the demo reads no settings that could name a cluster or a webhook,
 * and its store is a temporary one unless --data names an empty folder.
 */
async function openDemoPorts({ data: folder, serve }: Options, env: NodeJS.ProcessEnv = {}): Promise<Ports> {
  const { openPorts } = await import('../../lib/platform/process/context.ts');
  const inUse = folder && existsSync(folder) && readdirSync(folder).length > 0;
  if (inUse) warn(`${folder} is not empty, so the demo leaves it alone and uses a temporary store.`);
  const data = folder && !inUse ? folder : mkdtempSync(join(tmpdir(), 'adkeep-demo-'));
  if (data !== folder) process.once('exit', () => rmSync(data, { recursive: true, force: true, maxRetries: 3 }));
  for (const signal of SIGNALS) process.once(signal, quit);
  return openPorts({ data, env, share: serve });
}

async function mainJob(ports: Ports, { advertisers, days, seed }: Options): Promise<Demo> {
  const { trainAndScore } = await import('../../lib/calls/run/jobs.ts');
  return { simulated: { advertisers, days, seed }, ...(await trainAndScore(ports, { progress })) };
}

async function runOnce(options: Options): Promise<Demo> {
  const [{ storeSimulation }, ports] = await Promise.all([
    import('../../lib/simulator/demo/history-jobs.ts'),
    openDemoPorts(options),
  ]);
  try {
    await storeSimulation(ports, { ...options, progress });
    return await mainJob(ports, options);
  } finally {
    await ports.store.close();
  }
}

async function runLive(options: Options): Promise<never> {
  const [live, { serve }] = await Promise.all([import('../../lib/simulator/demo/jobs.ts'), import('../serve.ts')]);
  if (options.days < live.FEWEST_DEMO_DAYS) {
    throw new UserError('usage', `--serve needs at least ${live.FEWEST_DEMO_DAYS} --days, to measure its coupons.`);
  }
  const { ADKEEP_TOKEN, ADKEEP_HOST, ADKEEP_PORT } = process.env;
  const ports = await openDemoPorts(options, {
    ...live.DEMO_SETTINGS,
    ADKEEP_TOKEN,
    ADKEEP_HOST,
    ADKEEP_PORT: ADKEEP_PORT || '0',
  });
  warn('Simulating a marketplace and training on it. The link to the console follows.');
  const stage = await live.stageDemo(ports, { ...options, progress });
  const result = await mainJob(ports, options);
  for (const signal of SIGNALS) process.off(signal, quit);
  await serve(ports, {
    port: options.port,
    host: options.host,
    moreJobs: (service, post) => live.demoJobs(service, stage, post),
    onListening(where) {
      const invitation = `The simulator goes on, a day every two minutes, until Ctrl-C. The console: ${where.link}`;
      return print(options.json ? JSON.stringify({ ...result, ...where }) : paragraphs(render(result), invitation));
    },
  });
  process.exit();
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
  const demo = program
    .command('demo')
    .description('run the main job on a simulated marketplace, in a store of its own')
    .option('--advertisers <n>', 'on the first day, with about three units each', integerOption(1, 10_000), 500)
    .option('--days <n>', 'of history', integerOption(1, 365), 100)
    .option('--seed <n>', 'of the marketplace', integerOption(), 1)
    .option('--serve', 'then serve it on a free port, fed live by the simulator');
  withAddress(demo).action(
    action(({ options }: { options: Options }) => (options.serve ? runLive(options) : runOnce(options)), render),
  );
}
