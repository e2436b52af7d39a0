/** The `adkeep demo` command, which runs the product on a simulated marketplace in a store of its own. */
import { existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Command } from 'commander';
import { pluralize } from '../../base/format.ts';
import { joinParagraphs } from '../../base/text-table.ts';
import { renderLists } from '../../calls/commands.ts';
import { renderCallList } from '../../calls/list/render.ts';
import type { RunResult } from '../../calls/run/jobs.ts';
import { describeModel } from '../../churn/training/describe.ts';
import { type Address, addAddressOptions } from '../../platform/cli/address.ts';
import { commandAction, type Invocation, integerOption } from '../../platform/cli/command.ts';
import { print, progress, warn } from '../../platform/cli/output.ts';
import type { Context } from '../../platform/process/context.ts';
import type { ServeOptions } from '../../platform/process/serve.ts';
import type { DemoOptions } from './history-jobs.ts';

type Options = Invocation<DemoOptions & Address & { serve?: boolean }>['options'];
type Simulated = Pick<DemoOptions, 'advertisers' | 'days' | 'seed'>;
type DemoResult = RunResult & { simulated: Simulated };

/** Runs the embedded deployment. It is passed in, because only `services` knows all the features. */
type Serve = (context: Context, options: ServeOptions) => Promise<void>;

const EXIT_INTERRUPTED = 130;
/** Handles the signals until `serve` takes them over, since their default would skip the clean-up on exit. */
const quit = (): never => process.exit(EXIT_INTERRUPTED);
const SIGNALS = ['SIGINT', 'SIGTERM'];

/**
 * Simulated records must never meet real ones. So the demo reads no settings that could name a cluster or a webhook,
 * and its store is a temporary one unless --data names an empty folder.
 */
async function openDemoContext({ data: folder, serve }: Options, env: NodeJS.ProcessEnv = {}): Promise<Context> {
  const { openContext } = await import('../../platform/process/context.ts');
  const inUse = folder && existsSync(folder) && readdirSync(folder).length > 0;
  if (inUse) warn(`${folder} is not empty, so the demo leaves it alone and uses a temporary store.`);
  const data = folder && !inUse ? folder : mkdtempSync(join(tmpdir(), 'adkeep-demo-'));
  if (data !== folder) process.once('exit', () => rmSync(data, { recursive: true, force: true, maxRetries: 3 }));
  for (const signal of SIGNALS) process.once(signal, quit);
  return openContext({ data, env, share: serve });
}

const describeMarket = ({ advertisers, days, seed }: Options): Simulated => ({ advertisers, days, seed });

async function runOnce(options: Options): Promise<DemoResult> {
  const [{ storeSimulation }, context] = await Promise.all([import('./history-jobs.ts'), openDemoContext(options)]);
  try {
    await storeSimulation(context, { ...options, progress });
    const { trainAndScore } = await import('../../calls/run/jobs.ts');
    return { simulated: describeMarket(options), ...(await trainAndScore(context, { progress })) };
  } finally {
    await context.store.close();
  }
}

async function runLive(options: Options, serve: Serve): Promise<never> {
  const live = await import('./jobs.ts');
  const { ADKEEP_TOKEN, ADKEEP_HOST, ADKEEP_PORT } = process.env;
  const context = await openDemoContext(options, {
    ...live.DEMO_SETTINGS,
    ADKEEP_TOKEN,
    ADKEEP_HOST,
    // Kubernetes may have put a Service's address in this variable.
    ADKEEP_PORT: ADKEEP_PORT && !ADKEEP_PORT.includes('://') ? ADKEEP_PORT : '0',
  });
  warn('Simulating a marketplace and training on it. The link to the console follows.');
  const { market, calls } = await live.prepareCallList(context, { ...options, progress });
  const simulated = describeMarket(options);
  for (const signal of SIGNALS) process.off(signal, quit);
  await serve(context, {
    port: options.port,
    host: options.host,
    createExtraJobs: (serviceContext, post) => live.createDemoJobs(serviceContext, market, options.seed, post),
    onListening(address) {
      const invitation = `The simulator goes on, a day every two minutes, until Ctrl-C. The console: ${address.link}`;
      return print(
        options.json
          ? JSON.stringify({ simulated, calls, ...address })
          : joinParagraphs(
              renderHeading(simulated),
              renderCallList(calls),
              live.STILL_FILLING,
              invitation,
              address.note,
            ),
      );
    },
  });
  process.exit();
}

const renderHeading = ({ advertisers, days }: Simulated): string =>
  `A simulated marketplace of about ${pluralize(advertisers, 'advertiser')} over ${pluralize(days, 'day')}. Nothing below is real.`;

function render({ simulated, ...list }: DemoResult): string {
  return joinParagraphs(
    renderHeading(simulated),
    renderLists(list),
    list.too_little,
    list.model && describeModel(list.model),
    'On your own reports: adkeep run FILE',
  );
}

export function addDemoCommand(program: Command, serve: Serve): void {
  const demo = program
    .command('demo')
    .description('run the main job on a simulated marketplace, in a store of its own')
    .option('--advertisers <n>', 'on the first day, with about three units each', integerOption(1, 10_000), 250)
    .option('--days <n>', 'of history', integerOption(1, 365), 100)
    .option('--seed <n>', 'of the marketplace', integerOption(), 1)
    .option('--serve', 'then serve it on a free port, fed live by the simulator');
  addAddressOptions(demo).action(
    commandAction(
      ({ options }: { options: Options }) => (options.serve ? runLive(options, serve) : runOnce(options)),
      render,
    ),
  );
}
