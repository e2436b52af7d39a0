/** The `adkeep run` command, and how it prints its lists. */
import type { Command } from 'commander';
import { formatCount, formatMoney, pluralize } from '../base/format.ts';
import { joinParagraphs } from '../base/text-table.ts';
import { describeNoneEligible, RULE_NOTICE, renderScoreTable } from '../churn/scoring/describe.ts';
import type { NamedScore } from '../churn/scoring/store.ts';
import { withModelOptions } from '../churn/training/commands.ts';
import { describeGateOutcome, describeModel } from '../churn/training/describe.ts';
import { type LoadImportKinds, renderImport, runImport, withImportOptions } from '../ingest/imports/commands.ts';
import type { ImportOptions, ImportResult } from '../ingest/imports/jobs.ts';
import { commandAction, type Invocation, integerOption } from '../platform/cli/command.ts';
import { progress } from '../platform/cli/output.ts';
import type { RunOptions, RunResult } from './run/jobs.ts';

type RunOutput = ImportResult & RunResult;

/** `heading` is given the number of rows shown, such as "15 of 240". */
function renderSection(scores: NamedScore[], total: number, heading: (shown: string) => string): string {
  const shown = scores.length < total ? `${formatCount(scores.length)} of ${formatCount(total)}` : formatCount(total);
  return scores.length ? `${heading(shown)}\n${renderScoreTable(scores)}` : '';
}

export function renderLists({ settings, days, model, call_list, stopping, quiet, ...totals }: RunResult): string {
  const { level, task, epsilon, window, horizon } = settings;
  const { scored, still_spending, at_risk, spend_at_risk } = totals;
  if (scored === 0) return describeNoneEligible(settings);
  const summary = `As of ${days.join(' and ')}: ${pluralize(scored, level)} spent over ${epsilon} in the last ${pluralize(window, 'day')}, with ${formatCount(still_spending)} still spending.`;
  if (task !== 'churn') {
    return joinParagraphs(
      summary,
      renderSection(call_list, scored, (shown) => `Likeliest to rise (${shown})`),
    );
  }
  const outlook = `Those are expected to lose ${formatMoney(spend_at_risk)} of spend over the next ${pluralize(horizon, 'day')}.`;
  return joinParagraphs(
    `${summary}\n${model ? outlook : RULE_NOTICE}`,
    renderSection(call_list, still_spending, (shown) => `Whom to call: still spending, by spend at risk (${shown})`),
    renderSection(stopping, at_risk, (shown) => `Warnings: still spending, but likeliest to stop (${shown})`),
    renderSection(quiet, scored - still_spending, (shown) => `Already quiet (${shown})`),
  );
}

function renderRun(result: RunOutput): string {
  const { training, too_little, model } = result;
  return joinParagraphs(
    renderImport(result),
    renderLists(result),
    too_little,
    model && describeModel(model),
    training?.gate.against && describeGateOutcome(training),
    `Every score: adkeep score --format csv${model ? '\nA full test beside simple rules: adkeep backtest' : ''}`,
  );
}

async function run(
  invocation: Invocation<ImportOptions & RunOptions>,
  loadImportKinds: LoadImportKinds,
): Promise<RunOutput> {
  const { trainAndScore } = await import('./run/jobs.ts');
  const { warmUpWorker } = await import('../platform/process/workers.ts');
  // The worker that will train the model starts up while the files are being read.
  const [imported] = await Promise.all([runImport(invocation, loadImportKinds), warmUpWorker()]);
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
}
