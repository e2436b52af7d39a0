import type { Command } from 'commander';
import { count, money, plural } from '../../lib/base/format.ts';
import { paragraphs, table } from '../../lib/base/text-table.ts';
import { modelTable } from '../../lib/churn/training/describe.ts';
import { action } from '../../lib/platform/cli/command.ts';
import type { Status } from '../status.ts';

export function renderStatus({ reports, actions, auctions, sources, models }: Status): string {
  const unknowing = models.filter(({ intent }) => intent && !intent.found).map(({ id }) => id);
  return paragraphs(
    `${plural(reports.rows, 'report')}, ${plural(actions.rows, 'action')} and ${plural(auctions.rows, 'auction')} are stored.`,
    table(
      sources.map((source) => ({
        Source: source.source,
        Units: count(source.units),
        Cost: money(source.cost),
        'First day': source.first_day ?? '-',
        'Last day': source.last_day ?? '-',
        'Closed through': source.closed_through ?? '-',
        'Days missing': count(source.holes),
      })),
    ),
    modelTable(models) || (reports.rows ? 'No model is in use. Run: adkeep train' : 'To start: adkeep run FILE'),
    unknowing.length > 0 && `No intent could be identified in this data by ${unknowing.join(' or ')}.`,
  );
}

export function addStatus(program: Command): void {
  program
    .command('status')
    .description('what is stored, the last closed day, and the models in use')
    .action(action(async ({ ports }) => (await import('../status.ts')).status(await ports()), renderStatus));
}
