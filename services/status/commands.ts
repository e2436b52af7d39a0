/** The `adkeep status` command. */
import type { Command } from 'commander';
import { formatCount, formatMoney, labelMoney, pluralize } from '../../lib/base/format.ts';
import { formatTable, joinParagraphs } from '../../lib/base/text-table.ts';
import type { AnyListedModel } from '../../lib/churn/training/card.ts';
import { renderModelTable } from '../../lib/churn/training/describe.ts';
import { commandAction } from '../../lib/platform/cli/command.ts';
import type { Status } from './status.ts';

export function renderStatus({ currency, reports, actions, auctions, sources, models }: Status): string {
  const withoutIntent = models.filter(({ intent }: AnyListedModel) => intent && !intent.found).map(({ id }) => id);
  return joinParagraphs(
    `${pluralize(reports.rows, 'report')}, ${pluralize(actions.rows, 'action')} and ${pluralize(auctions.rows, 'auction')} are stored.`,
    formatTable(
      sources.map((source) => ({
        Source: source.source,
        Units: formatCount(source.units),
        [labelMoney('Cost', currency)]: formatMoney(source.cost),
        'First day': source.first_day ?? '-',
        'Last day': source.last_day ?? '-',
        'Closed through': source.closed_through ?? '-',
        'Days missing': formatCount(source.holes),
      })),
    ),
    renderModelTable(models) || (reports.rows ? 'No model is in use. Run: adkeep train' : 'To start: adkeep run FILE'),
    withoutIntent.length > 0 && `No intent could be identified in this data by ${withoutIntent.join(' or ')}.`,
  );
}

export function addStatusCommand(program: Command): void {
  program
    .command('status')
    .description('what is stored, the last closed day, and the models in use')
    .action(
      commandAction(async ({ context }) => (await import('./status.ts')).loadStatus(await context()), renderStatus),
    );
}
