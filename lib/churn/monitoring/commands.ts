/** `adkeep models monitor`, which runs the monitor's due checks and shows its reports. */
import type { Command } from 'commander';
import { formatDecimal, formatPercent } from '../../base/format.ts';
import { formatTable } from '../../base/text-table.ts';
import { commandAction } from '../../platform/cli/command.ts';
import type { MonitorReport } from './report.ts';

const MAX_ROWS = 30;

function renderReports(reports: MonitorReport[]): string {
  if (reports.length === 0) return 'No model has scored a day yet without hindsight.';
  return formatTable(
    reports.slice(0, MAX_ROWS).map(({ day, source, level, task, model, accuracy, shifts }) => ({
      Day: day,
      Source: source,
      Kind: `${level} ${task}`,
      Model: model,
      'Real AUC': formatDecimal(accuracy?.all.auc.value),
      'Still spending': formatDecimal(accuracy?.still_spending.auc.value),
      Predicted: formatPercent(accuracy?.all.predicted.value, 1),
      Happened: formatPercent(accuracy?.all.observed.value, 1),
      Drift: shifts.flatMap(({ signal, drifted }) => (drifted ? [signal] : [])).join(', '),
    })),
  );
}

export function addMonitorCommand(models: Command): void {
  models
    .command('monitor')
    .description('the real accuracy of past scores, and drift')
    .action(
      commandAction(async ({ context }) => {
        const { listMonitorReports, monitorModels } = await import('./jobs.ts');
        await monitorModels(await context());
        return listMonitorReports(await context());
      }, renderReports),
    );
}
