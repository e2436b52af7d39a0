import type { Command } from 'commander';
import { count, decimal, percent } from '../../base/format.ts';
import { paragraphs, table } from '../../base/text-table.ts';
import { action, dayOption, type Invocation } from '../../platform/cli/command.ts';
import { progress } from '../../platform/cli/output.ts';
import { withModelOptions } from '../training/commands.ts';
import { question } from '../training/describe.ts';
import type { Figure, GroupFigures } from './figures.ts';
import type { Backtest, BacktestOptions } from './jobs.ts';

function render(result: Backtest): string {
  const { settings, all, still_spending, new_advertisers } = result;
  const groups = Object.entries({ 'Still spending': still_spending, All: all, 'New advertisers': new_advertisers });
  const row = (label: string, cell: (group: GroupFigures) => string): Record<string, string> => ({
    '': label,
    ...Object.fromEntries(groups.map(([name, group]) => [name, cell(group)])),
  });
  const estimate = (label: string, name: Figure, show: (value: number) => string = decimal): Record<string, string> =>
    row(label, ({ [name]: { value, low, high } }) =>
      Number.isNaN(value) ? '-' : `${show(value)} (${show(low)} to ${show(high)})`,
    );
  const times = (value: number): string => decimal(value, 1);
  const isChurn = settings.task === 'churn';

  return paragraphs(
    [
      `The chance that ${question(settings)}.`,
      `Trained on ${result.first_day} to ${result.cutoff}, and tested on the scores of ${result.cutoff} to ${result.last_test_day}.`,
      `In brackets: 95% intervals, from resampling ${settings.level}s.`,
    ].join('\n'),
    table([
      row('Windows', ({ windows }) => count(windows)),
      row(settings.level === 'unit' ? 'Units' : 'Advertisers', ({ units }) => count(units)),
      row(isChurn ? 'Windows that churned' : 'Windows that rose', ({ positives, windows }) =>
        percent(positives / windows, 1),
      ),
      estimate('AUC', 'auc'),
      estimate('- by days since spend', 'auc_days_since_spend'),
      estimate('- by low window cost', 'auc_low_window_cost'),
      estimate('Lift in the top tenth', 'lift', times),
      estimate('- by days since spend', 'lift_days_since_spend', times),
      estimate('- by low window cost', 'lift_low_window_cost', times),
      estimate('Lost spend in the top tenth', 'lost_spend_caught', percent),
      estimate('- by biggest spenders first', 'lost_spend_caught_biggest_spenders', percent),
      estimate(`Precision from ${percent(result.threshold)} up`, 'precision', percent),
      estimate(`Recall from ${percent(result.threshold)} up`, 'recall', percent),
      estimate('Calibration error', 'calibration_error'),
    ]),
    table(
      all.calibration.map(({ rows, predicted, observed }) => ({
        Predicted: percent(predicted, 1),
        Happened: percent(observed, 1),
        Windows: count(rows),
      })),
    ),
    result.weak && 'The model was weak: it had little to learn from before the cut-off.',
  );
}

export function addBacktest(program: Command): void {
  withModelOptions(program.command('backtest'))
    .description('train on the past and test on the future, beside the baselines')
    .option('--cutoff <day>', 'training labels end by this day, and the test starts on it', dayOption)
    .action(
      action(async ({ options, ports }: Invocation<BacktestOptions>) => {
        const { backtest } = await import('./jobs.ts');
        return backtest(await ports(), { ...options, progress });
      }, render),
    );
}
