import type { Command } from 'commander';
import { count, money, plural } from '../../base/format.ts';
import { paragraphs } from '../../base/text-table.ts';
import { BY_RULE, nobodyEligible, scoreTable } from '../../churn/scoring/commands.ts';
import type { NamedScore } from '../../churn/scoring/store.ts';
import { withModelOptions } from '../../churn/training/commands.ts';
import { outcome, trust } from '../../churn/training/describe.ts';
import { renderImport, runImport, withImportOptions } from '../../ingest/imports/commands.ts';
import type { ImportOptions, ImportResult } from '../../ingest/imports/jobs.ts';
import { action, type Invocation, integerOption } from '../../platform/cli/command.ts';
import { progress } from '../../platform/cli/output.ts';
import type { CallList, RunOptions } from './jobs.ts';

type Run = ImportResult & CallList;

/** `heading` is told how many of the `total` are shown. */
function section(scores: NamedScore[], total: number, heading: (shown: string) => string): string {
  const shown = scores.length < total ? `${count(scores.length)} of ${count(total)}` : count(total);
  return scores.length ? `${heading(shown)}\n${scoreTable(scores)}` : '';
}

export function renderLists({ settings, days, model, call_list, stopping, quiet, ...totals }: CallList): string {
  const { level, task, epsilon, window, horizon } = settings;
  const { scored, still_spending, at_risk, spend_at_risk } = totals;
  if (scored === 0) return nobodyEligible(settings);
  const summary = `As of ${days.join(' and ')}: ${plural(scored, level)} spent over ${epsilon} in the last ${plural(window, 'day')}, with ${count(still_spending)} still spending.`;
  if (task !== 'churn')
    return paragraphs(
      summary,
      section(call_list, scored, (shown) => `Likeliest to rise (${shown})`),
    );
  const outlook = `Those are expected to lose ${money(spend_at_risk)} of spend over the next ${plural(horizon, 'day')}.`;
  return paragraphs(
    `${summary}\n${model ? outlook : BY_RULE}`,
    section(call_list, still_spending, (shown) => `Whom to call: still spending, by spend at risk (${shown})`),
    section(stopping, at_risk, (shown) => `Warnings: still spending, but likeliest to stop (${shown})`),
    section(quiet, scored - still_spending, (shown) => `Already quiet (${shown})`),
  );
}

function renderRun(result: Run): string {
  const { training, too_little, model } = result;
  return paragraphs(
    renderImport(result),
    renderLists(result),
    too_little,
    model && trust(model),
    training?.gate.against && outcome(training),
    `Every score: adkeep score --format csv${model ? '\nA full test beside simple rules: adkeep backtest' : ''}`,
  );
}

async function run(invocation: Invocation<ImportOptions & RunOptions>): Promise<Run> {
  const { trainAndScore } = await import('./jobs.ts');
  const { inWorker } = await import('../../platform/process/workers.ts');
  const [imported] = await Promise.all([runImport(invocation), inWorker('warmUp', {})]);
  return { ...imported, ...(await trainAndScore(await invocation.ports(), { ...invocation.options, progress })) };
}

export function addRun(program: Command): void {
  withImportOptions(withModelOptions(program.command('run <files...>')))
    .description('import, train and score in one go, and print whom to call')
    .option('--limit <n>', 'the length of the call list (default: 15)', integerOption(1, 10_000))
    .action(action(run, renderRun));
}
