import { type Command, InvalidArgumentError, Option } from 'commander';
import { action, type Invocation, integerOption, numberOption } from '../platform/cli/command.ts';
import { progress, warn, write } from '../platform/cli/output.ts';
import { renderAudit, renderFrontier, renderRollout, renderTraining } from './reports.ts';
import type { MechanismOptions } from './serving/batch-jobs.ts';
import { type AuctionSettings, parseWeights } from './training/settings.ts';

const learning = () => import('./training/jobs.ts');
const fraction = numberOption(0, 1);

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

const withLearningOptions = (command: Command, tolerance: number): Command =>
  command
    .option(
      '--tolerance <eps>',
      `the share of utility that advertisers may lose; 1 is no limit (default: ${tolerance})`,
      fraction,
    )
    .addOption(new Option('--form <form>', "exact prices, or the paper's approximate ones").choices(['exact', 'paper']))
    .option('--steps <count>', 'how long to learn', integerOption(100, 100_000))
    .option('--seed <number>', 'the same logs and seed give the same mechanism', integerOption());

async function runFile({ args: [path], options, ports }: Invocation<MechanismOptions>): Promise<undefined> {
  const { runAuctionFile } = await import('./serving/batch-jobs.ts');
  let written = 0;
  for await (const results of runAuctionFile(ports, path, options)) {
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

type Learning = Invocation<Partial<AuctionSettings>>;
const settingsIn = ({ data: _data, json: _json, ...settings }: Learning['options']) => ({ ...settings, progress });

export function addAuction(program: Command): void {
  const auction = program.command('auction').description('run, learn, audit and roll out an auction');

  withMechanismOptions(auction.command('run <file>'))
    .description('one result line for each request line, with no exploration')
    .action(action(runFile));

  withLearningOptions(auction.command('train'), 0.1)
    .description('learn a mechanism from the stored logs')
    .option(
      '--weights <list>',
      'of rpm, ctr, acr, cvr and gpm, as rpm=0.5,gpm=0.5 (default: the last, or rpm=1)',
      parseWeights,
    )
    .action(
      action(
        async ({ options, ports }: Learning) => (await learning()).trainAuction(await ports(), settingsIn(options)),
        renderTraining,
      ),
    );

  withMechanismOptions(auction.command('audit'))
    .description("check a mechanism's prices and incentives on the newest logs")
    .option('--tolerance <eps>', 'as for train (default: the last that was trained with)', fraction)
    .action(
      action(
        async ({ options, ports }: Invocation<MechanismOptions>) =>
          (await learning()).auditAuction(await ports(), options),
        renderAudit,
      ),
    );

  withLearningOptions(auction.command('frontier'), 1)
    .description('revenue against each other metric, for the learned mechanism, GSP and uGSP')
    .action(
      action(
        async ({ options, ports }: Learning) => (await learning()).traceFrontier(await ports(), settingsIn(options)),
        renderFrontier,
      ),
    );

  auction
    .command('share')
    .description("show the champion's share of live traffic and its A/B test, or set the share")
    .argument('[share]', 'from 0, which is shadow, to 1', fraction)
    .option('--guardrail <fall>', 'the fall in revenue at which the share is taken back (at first 0.05)', fraction)
    .action(
      action(async ({ args, options: { guardrail }, ports }: Invocation<{ guardrail?: number }>) => {
        const { rolloutReport, setShare } = await import('./rollout/jobs.ts');
        const share = args.length > 0 ? Number(args[0]) : undefined;
        return (share ?? guardrail) === undefined
          ? rolloutReport(await ports())
          : setShare(await ports(), { share, guardrail });
      }, renderRollout),
    );
}
