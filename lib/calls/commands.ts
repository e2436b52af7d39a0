/** The call list's commands: `adkeep run`, which goes from files to the list, and `adkeep calls`. */
import type { Command } from 'commander';
import { formatCount, pluralize } from '../base/format.ts';
import { joinParagraphs } from '../base/text-table.ts';
import { describeNoneEligible, renderScoreTable } from '../churn/scoring/describe.ts';
import { withModelOptions } from '../churn/training/commands.ts';
import { describeGateOutcome, describeModel } from '../churn/training/describe.ts';
import { type LoadImportKinds, renderImport, runImport, withImportOptions } from '../ingest/imports/commands.ts';
import type { ImportOptions, ImportResult } from '../ingest/imports/jobs.ts';
import { commandAction, type Invocation, integerOption } from '../platform/cli/command.ts';
import { limitInlining } from '../platform/cli/compiler.ts';
import { progress } from '../platform/cli/output.ts';
import { addContactCommands } from './contacts/commands.ts';
import { addListCommand } from './list/commands.ts';
import { renderCallList } from './list/render.ts';
import { describeCallTraining } from './model/card.ts';
import type { RunOptions, RunResult } from './run/jobs.ts';

type RunOutput = ImportResult & RunResult;

/** Any task but churn lists those that are likeliest to rise. */
export function renderLists({ settings, days, calls, call_list, scored }: RunResult): string {
  if (settings.task === 'churn') return renderCallList(calls);
  if (scored === 0) return describeNoneEligible(settings);
  const shown = `${formatCount(call_list.length)} of ${pluralize(scored, settings.level)}`;
  return `Likeliest to rise, as of ${days.join(' and ')} (${shown})\n${renderScoreTable(call_list, calls.currency)}`;
}

function renderRun(result: RunOutput): string {
  const { training, too_little, model } = result;
  return joinParagraphs(
    renderImport(result),
    renderLists(result),
    describeCallTraining(result.call_training),
    too_little && `There is no new model of units. ${too_little}`,
    model && describeModel(model),
    training?.gate.against && describeGateOutcome(training),
    `Every unit's score: adkeep score --format csv${model ? '\nA full test beside simple rules: adkeep backtest' : ''}`,
  );
}

async function run(
  invocation: Invocation<ImportOptions & RunOptions>,
  loadImportKinds: LoadImportKinds,
): Promise<RunOutput> {
  limitInlining();
  const { trainAndScore } = await import('./run/jobs.ts');
  const { warmUpWorkers } = await import('../platform/process/workers.ts');
  // The workers that will train the models start up while the files are being read.
  const [imported] = await Promise.all([runImport(invocation, loadImportKinds), warmUpWorkers()]);
  return { ...imported, ...(await trainAndScore(await invocation.context(), { ...invocation.options, progress })) };
}

export function addCallCommands(program: Command, loadImportKinds: LoadImportKinds): void {
  withImportOptions(withModelOptions(program.command('run <files...>')))
    .description('import, train and score in one go, and print whom to call')
    .option('--limit <n>', 'the length of the call list (default: 15)', integerOption(1, 10_000))
    .action(
      commandAction(
        (invocation: Invocation<ImportOptions & RunOptions>) => run(invocation, loadImportKinds),
        renderRun,
      ),
    );
  addListCommand(program);
  addContactCommands(program);
}
