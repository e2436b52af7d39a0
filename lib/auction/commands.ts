/** The `adkeep auction` commands. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { commandAction, type Invocation, integerOption, numberOption } from '../platform/cli/command.ts';
import { progress, warn, write } from '../platform/cli/output.ts';
import type { Context } from '../platform/process/context.ts';
import { renderAudit, renderFrontier, renderTraining } from './render.ts';
import { renderRollout, renderTests } from './rollout/render.ts';
import { MAX_SETTLE_HOURS, SPLITS, type Split } from './rollout/splits.ts';
import type { MechanismOptions } from './serving/batch-jobs.ts';
import { parseProtected, parseWeights } from './training/settings.ts';

const importTrainingJobs = () => import('./training/jobs.ts');
const importRolloutJobs = () => import('./rollout/jobs.ts');
const fractionOption = numberOption(0, 1);

function lambdasOption(text: string): number[] {
  const lambdas = text.split(',').map(numberOption());
  if (lambdas.length !== 3) throw new InvalidArgumentError('Give three numbers, such as 1,0.1,0.1.');
  return lambdas;
}

const withMechanismOptions = (command: Command): Command =>
  command
    .addOption(
      new Option('--mechanism <name>', 'by default the learned champion, else gsp').choices(['learned', 'gsp', 'ugsp']),
    )
    .option('--squash <sigma>', 'for gsp: bid × pctr^sigma (default: 1)', numberOption(0, 10))
    .option('--lambdas <a,b,c>', 'for ugsp: a × bid × pctr + b × pctr + c × pcvr (default: 1,0.1,0.1)', lambdasOption);

const withTrainingOptions = (command: Command, tolerance: number): Command =>
  command
    .option(
      '--tolerance <eps>',
      `the share of their total utility that advertisers may lose; 1 is no limit (default: ${tolerance})`,
      fractionOption,
    )
    .addOption(new Option('--form <form>', "exact prices, or the paper's approximate ones").choices(['exact', 'paper']))
    .option('--steps <count>', 'how long to learn', integerOption(100, 100_000))
    .option('--seed <number>', 'the same logs and seed give the same mechanism', integerOption());

async function runFile({
  args: [path],
  options,
  context: getContext,
}: Invocation<MechanismOptions>): Promise<undefined> {
  const { runAuctionFile } = await import('./serving/batch-jobs.ts');
  let written = 0;
  for await (const results of runAuctionFile(getContext, path, options)) {
    const lines = results.map((result) => {
      if ('error' in result) {
        warn(`${path}, line ${result.line}: ${result.error}`);
        process.exitCode = 1;
      }
      return options.json ? `${written++ ? ',' : '['}${JSON.stringify(result)}` : `${JSON.stringify(result)}\n`;
    });
    await write(lines.join(''));
  }
  if (options.json) await write(written ? ']\n' : '[]\n');
}

type TrainingJobs = Awaited<ReturnType<typeof importTrainingJobs>>;

/** Runs one of the training jobs with the command's own options. */
const runJob =
  <Result>(choose: (jobs: TrainingJobs) => (context: Context, options: object) => Promise<Result>) =>
  async ({ options: { data: _data, json: _json, ...options }, context: getContext }: Invocation<object>) =>
    choose(await importTrainingJobs())(await getContext(), { ...options, progress });

const train = runJob((jobs) => jobs.trainAuction);
const audit = runJob((jobs) => jobs.auditAuction);
const traceFrontier = runJob((jobs) => jobs.traceFrontier);
const listTests = async ({ context: getContext }: Invocation<object>) =>
  (await importRolloutJobs()).reportTests(await getContext());

type ShareInvocation = Invocation<{ split?: Split; guardrail?: number; settleHours?: number }>;

async function showOrSetShare({ args, options, context: getContext }: ShareInvocation) {
  const { split, guardrail, settleHours: settle_hours } = options;
  const share = args.length > 0 ? Number(args[0]) : undefined;
  return (await importRolloutJobs()).setShare(await getContext(), { share, split, guardrail, settle_hours });
}

export function addAuctionCommands(program: Command): void {
  const auction = program.command('auction').description('run, learn, audit and roll out an auction');

  withMechanismOptions(auction.command('run <file>'))
    .description('one result line for each request line, with no exploration')
    .action(commandAction(runFile));

  withTrainingOptions(auction.command('train'), 0.1)
    .description('learn a mechanism from the stored logs')
    .option(
      '--weights <list>',
      'of rpm, ctr, acr, cvr and gpm, as rpm=0.5,gpm=0.5 (default: the last objective, or rpm=1 with --protect cvr,gpm)',
      parseWeights,
    )
    .option('--protect <list>', 'metrics that may not fall, as cvr,gpm (default with --weights: none)', parseProtected)
    .action(commandAction(train, renderTraining));

  withMechanismOptions(auction.command('audit'))
    .description("check a mechanism's prices and incentives on the newest logs")
    .option('--tolerance <eps>', 'as for train (default: the last that was trained with)', fractionOption)
    .action(commandAction(audit, renderAudit));

  withTrainingOptions(auction.command('frontier'), 1)
    .description('revenue against each other metric, for the learned mechanism, GSP and uGSP')
    .action(commandAction(traceFrontier, renderFrontier));

  auction
    .command('share')
    .description("show the champion's share of live traffic and its A/B test, or set the share")
    .argument('[share]', 'from 0, which is shadow, to 1', fractionOption)
    .addOption(
      new Option(
        '--split <by>',
        'budget and market measure the gain; request is only a check (at first request)',
      ).choices(SPLITS),
    )
    .option(
      '--guardrail <fall>',
      'the fall in a protected metric at which the share is taken back (at first 0.05)',
      fractionOption,
    )
    .option(
      '--settle-hours <hours>',
      'how much of its start a test leaves out, while bidders adjust (at first 48)',
      numberOption(0, MAX_SETTLE_HOURS),
    )
    .action(commandAction(showOrSetShare, renderRollout));

  auction
    .command('tests')
    .description('list every live test, with its mechanism, period and result')
    .action(commandAction(listTests, renderTests));
}
