/** The `adkeep erase` command. */
import { createInterface } from 'node:readline/promises';
import type { Command } from 'commander';
import { UserError } from '../base/errors.ts';
import { formatCount, pluralize } from '../base/format.ts';
import { formatTable, joinParagraphs } from '../base/text-table.ts';
import { commandAction, type Invocation } from '../platform/cli/command.ts';
import { clearProgress, printable, progress } from '../platform/cli/output.ts';
import type { Erasure } from './jobs.ts';

async function confirm(warning: string): Promise<void> {
  if (!process.stdin.isTTY) throw new UserError('usage', `${warning} Add --yes to go ahead.`);
  clearProgress();
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal
    .question(`${printable(warning)} Type "yes" to go ahead: `)
    .finally(() => terminal.close());
  if (answer.trim().toLowerCase() !== 'yes') throw new UserError('conflict', 'Nothing was erased.');
}

async function runErase({ args: [id], options, context }: Invocation<{ yes?: boolean }>): Promise<Erasure> {
  const { eraseAdvertiser, previewErasure } = await import('./jobs.ts');
  if (!options.yes) {
    const { units } = await previewErasure(await context(), id);
    await confirm(`This erases advertiser "${id}" and its ${pluralize(units, 'unit')}, and cannot be undone.`);
  }
  return eraseAdvertiser(await context(), id, progress);
}

function renderErasure({ advertiser_id, units, removed, anonymized, out_of_reach }: Erasure): string {
  const toRows = (counts: Erasure['removed'], outcome: string) =>
    Object.entries(counts).map(([table, rows]) => ({ Table: table, Rows: formatCount(rows), Outcome: outcome }));
  return joinParagraphs(
    `Erased advertiser "${advertiser_id}" and its ${pluralize(units, 'unit')}. Its reports and actions are refused from now on.`,
    formatTable([...toRows(removed, 'removed'), ...toRows(anonymized, 'made anonymous')]),
    ['adkeep cannot reach these, so erase it there yourself:', ...out_of_reach.map((place) => `- ${place}`)].join('\n'),
  );
}

export function addForgettingCommands(program: Command): void {
  program
    .command('erase')
    .description('remove an advertiser and its units from every source and table, for good')
    .argument('<advertiser_id>')
    .option('--yes', 'do not ask for confirmation')
    .action(commandAction(runErase, renderErasure));
}
