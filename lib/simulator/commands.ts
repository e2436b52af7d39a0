/** The `adkeep simulate` command. */
import { type Command, Option } from 'commander';
import { formatCount } from '../base/format.ts';
import { formatTable, joinParagraphs } from '../base/text-table.ts';
import { commandAction, dayOption, type Invocation, integerOption } from '../platform/cli/command.ts';
import { progress } from '../platform/cli/output.ts';
import type { SimulateOptions, Simulation } from './jobs.ts';

function render({ first_day, last_day, signals, files }: Simulation): string {
  return joinParagraphs(
    `A simulated marketplace, from ${first_day} to ${last_day}.`,
    formatTable(Object.values(files).map(({ path, rows }) => ({ File: path, Rows: formatCount(rows) }))),
    `Try it, in a store of its own: adkeep run ${files.reports.path} ${files.actions.path} --data .adkeep-simulated`,
    `To use its signals too, add: --signals ${signals.join()}`,
  );
}

export function addSimulatorCommands(program: Command): void {
  program
    .command('simulate')
    .description("write a simulated marketplace's reports and actions, and the truth behind them")
    .argument('[folder]', 'where the files go', 'simulated')
    .option('--advertisers <n>', 'on the first day, with about three units each', integerOption(1, 10_000_000), 300)
    .option('--days <n>', 'how many days', integerOption(1, 3650), 90)
    .option('--start <day>', 'the first day (default: 2026-01-01, or earlier if that would reach today)', dayOption)
    .option('--seed <n>', 'the same seed and start give the same market', integerOption(), 1)
    .option('--auctions <n>', 'write this many auction logs too', integerOption())
    .addOption(
      new Option('--bidders <kind>', 'in those auctions: manual, budget and target bidders, or only manual ones')
        .choices(['mixed', 'manual'])
        .default('mixed'),
    )
    .option('--shuffle-intents', 'leave no advertiser a lasting intent')
    .option('--change-on <day>', 'from this day on, advertisers behave differently', dayOption)
    .action(
      commandAction(async ({ args: [folder = 'simulated'], options }: Invocation<SimulateOptions>) => {
        const { simulate } = await import('./jobs.ts');
        return simulate(folder, { ...options, progress });
      }, render),
    );
}
