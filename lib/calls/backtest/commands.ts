/** `adkeep backtest`, and the tables in which it shows the call list's result. */
import type { Command } from 'commander';
import { formatCount, formatDecimal, formatPercent, pluralize } from '../../base/format.ts';
import { formatTable, joinParagraphs } from '../../base/text-table.ts';
import { renderBacktest } from '../../churn/backtest/describe.ts';
import type { BacktestOptions } from '../../churn/backtest/jobs.ts';
import { withModelOptions } from '../../churn/training/commands.ts';
import { commandAction, dayOption, type Invocation } from '../../platform/cli/command.ts';
import { limitInlining } from '../../platform/cli/compiler.ts';
import { progress } from '../../platform/cli/output.ts';
import type { CallBacktest } from './backtest.ts';
import type { CallFigures, Choice } from './metrics.ts';

const LABELS: Record<Choice, string> = {
  list: 'The call list',
  biggest_spenders: '- biggest spenders',
  biggest_drop: '- biggest drop so far',
  worth_a_call: 'All that were worth a call',
};

const renderFigures = (heading: string, figures: Record<Choice, CallFigures>): string =>
  formatTable(
    Object.entries(LABELS).map(([choice, label]) => {
      const { calls, right_calls, lost_money_reached, days_of_warning } = figures[choice as Choice];
      return {
        [heading]: label,
        Calls: formatCount(calls),
        Right: formatPercent(right_calls),
        'Lost money reached': formatPercent(lost_money_reached),
        'Days of warning': formatDecimal(days_of_warning, 1),
      };
    }),
  );

function renderCallBacktest(result: CallBacktest | null): string {
  if (!result) return 'The call list was not tested. That needs 40 closed days up to the cut-off, and 14 after it.';
  const { cutoff, tier, horizon, weeks, fall_rate, calibration_error } = result;
  const method = tier === 'rule' ? 'by the rule, as no model could be trained' : `by a model trained up to then`;
  return joinParagraphs(
    [
      `The call list: the top 5%, and at least five, on one day a week, for ${pluralize(weeks, 'week')} from ${cutoff}, ${method}.`,
      `A call is right if spend fell in the next ${horizon} days, as it did for ${formatPercent(fall_rate)} of all.`,
      ...(tier === 'short' ? ['The days up to the cut-off gave no model that looks further ahead.'] : []),
      ...(tier === 'rule' ? [] : [`The risks were off by ${formatPercent(calibration_error, 1)} on average.`]),
    ].join('\n'),
    renderFigures('All calls', result.all),
    renderFigures('Calls while still spending', result.still_spending),
  );
}

export function addBacktestCommand(program: Command): void {
  withModelOptions(program.command('backtest'))
    .description('train on the past and test on the future, beside the baselines')
    .option('--cutoff <day>', 'training labels end by this day, and the test starts on it', dayOption)
    .action(
      commandAction(
        async ({ options, context }: Invocation<BacktestOptions>) => {
          limitInlining();
          const { backtestBoth } = await import('./jobs.ts');
          return backtestBoth(await context(), { ...options, progress });
        },
        (result) =>
          joinParagraphs(
            renderCallBacktest(result.calls),
            'too_little' in result ? `The model of units was not tested. ${result.too_little}` : renderBacktest(result),
          ),
      ),
    );
}
