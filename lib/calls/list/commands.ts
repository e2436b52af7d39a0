/** The `adkeep calls` command. */
import type { Command } from 'commander';
import { UserError } from '../../base/errors.ts';
import { commandAction, dayOption, type Invocation, integerOption } from '../../platform/cli/command.ts';
import { progress, write } from '../../platform/cli/output.ts';
import { describeCallEffect } from '../holdout/effect.ts';
import type { CallList } from './call.ts';
import type { CallRequest } from './jobs.ts';
import { renderCallCsv, renderCallList } from './render.ts';

async function listCalls({
  options,
  context,
}: Invocation<CallRequest & { csv?: boolean }>): Promise<CallList | undefined> {
  const { loadCallList } = await import('./jobs.ts');
  const { deriveChangedDays } = await import('../../ingest/days/jobs.ts');
  const opened = await context();
  // A service sums its streamed restatements and rates only once a minute, and may have been stopped before it did.
  await deriveChangedDays(opened);
  const list = await loadCallList(opened, options, progress);
  // An empty list for a misspelt name would look like a quiet day.
  if (options.owner && list.sources.every(({ scored }) => scored === 0)) {
    throw new UserError(
      'not-found',
      `Nobody that spent in the last 7 days has the owner "${options.owner}". To see the owners: adkeep calls --all`,
    );
  }
  if (!options.csv) return list;
  await write(renderCallCsv(list));
}

export function addListCommand(program: Command): void {
  program
    .command('calls')
    .description('the advertisers that are about to cut their spend, and why')
    .option('--as-of <day>', 'use nothing from after this closed day (default: the last one)', dayOption)
    .option('--owner <name>', 'only the advertisers of this account manager')
    .option('--limit <n>', 'at most this many', integerOption(1))
    .option('--all', 'list everyone that spent in the last 7 days, whether worth a call or not')
    .option('--csv', 'print CSV, for a spreadsheet')
    .action(commandAction(listCalls, renderCallList))
    .command('effect')
    .description('the spend that calls save, measured against the holdout of ADKEEP_CALL_HOLDOUT')
    .action(
      commandAction(
        async ({ context }) => (await import('../holdout/jobs.ts')).loadCallEffect(await context()),
        (effect) => describeCallEffect(effect).join('\n'),
      ),
    );
}
