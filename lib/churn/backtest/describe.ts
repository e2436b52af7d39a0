import { formatCount, formatDecimal, formatPercent } from '../../base/format.ts';
import { formatTable, joinParagraphs } from '../../base/text-table.ts';
import { describeTarget } from '../training/describe.ts';
import type { Backtest } from './jobs.ts';
import type { GroupMetrics, MetricName } from './metrics.ts';

export function renderBacktest(result: Backtest): string {
  const { settings, all, still_spending, new_advertisers } = result;
  const groups = Object.entries({ 'Still spending': still_spending, All: all, 'New advertisers': new_advertisers });
  const row = (label: string, cell: (group: GroupMetrics) => string): Record<string, string> => ({
    '': label,
    ...Object.fromEntries(groups.map(([name, group]) => [name, cell(group)])),
  });
  const metricRow = (
    label: string,
    name: MetricName,
    format: (value: number) => string = formatDecimal,
  ): Record<string, string> =>
    row(label, ({ [name]: { value, low, high } }) =>
      Number.isNaN(value) ? '-' : `${format(value)} (${format(low)} to ${format(high)})`,
    );
  const formatLift = (value: number): string => formatDecimal(value, 1);
  const isChurn = settings.task === 'churn';

  return joinParagraphs(
    [
      `The chance that ${describeTarget(settings)}.`,
      `Trained on ${result.first_day} to ${result.cutoff}, and tested on the scores of ${result.cutoff} to ${result.last_test_day}.`,
      `In brackets: 95% intervals, from resampling ${settings.level}s.`,
    ].join('\n'),
    formatTable([
      row('Windows', ({ windows }) => formatCount(windows)),
      row(settings.level === 'unit' ? 'Units' : 'Advertisers', ({ units }) => formatCount(units)),
      row(isChurn ? 'Windows that churned' : 'Windows that rose', ({ positives, windows }) =>
        formatPercent(positives / windows, 1),
      ),
      metricRow('AUC', 'auc'),
      metricRow('- by days since spend', 'auc_days_since_spend'),
      metricRow('- by low window cost', 'auc_low_window_cost'),
      metricRow('Lift in the top tenth', 'lift', formatLift),
      metricRow('- by days since spend', 'lift_days_since_spend', formatLift),
      metricRow('- by low window cost', 'lift_low_window_cost', formatLift),
      metricRow('Lost spend in the top tenth', 'lost_spend_caught', formatPercent),
      metricRow('- by biggest spenders first', 'lost_spend_caught_biggest_spenders', formatPercent),
      metricRow(`Precision from ${formatPercent(result.threshold)} up`, 'precision', formatPercent),
      metricRow(`Recall from ${formatPercent(result.threshold)} up`, 'recall', formatPercent),
      metricRow('Calibration error', 'calibration_error'),
    ]),
    formatTable(
      all.calibration.map(({ rows, predicted, observed }) => ({
        Predicted: formatPercent(predicted, 1),
        Happened: formatPercent(observed, 1),
        Windows: formatCount(rows),
      })),
    ),
    result.weak && 'The model was weak: it had little to learn from before the cut-off.',
  );
}
