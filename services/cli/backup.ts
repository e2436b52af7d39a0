/** The `adkeep backup` and `adkeep restore` commands. A restore shows the status of what it brought back. */
import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { UserError } from '../../lib/base/errors.ts';
import { formatDecimal } from '../../lib/base/format.ts';
import { joinParagraphs } from '../../lib/base/text-table.ts';
import { getTimeZone } from '../../lib/base/time-zone.ts';
import { commandAction, type Invocation } from '../../lib/platform/cli/command.ts';
import type { Backup, Restored } from '../../lib/platform/clickhouse/backup.ts';
import { renderStatus } from '../status/commands.ts';
import type { Status } from '../status/status.ts';

async function backUp({ args: [path], context, settings }: Invocation<object>): Promise<Backup> {
  const { data, clickhouseUrl } = await settings();
  const { engineFolder } = await import('../../lib/platform/clickhouse/embedded.ts');
  // Opening a missing store creates it, so a mistyped --data would otherwise give an empty backup.
  if (!clickhouseUrl && !existsSync(engineFolder(data))) throw new UserError('not-found', `${data} holds no store.`);
  return (await import('../../lib/platform/clickhouse/backup.ts')).backUp(await context(), path);
}

/** Describes the unpacked store, after making sure that it will pay no coupon a second time. */
async function inspect(data: string): Promise<Status> {
  const { openRecoveredContext } = await import('../context.ts');
  const { loadStatus } = await import('../status/status.ts');
  const { markCouponsRestored } = await import('../../lib/coupons/store.ts');
  const context = await openRecoveredContext({ data });
  try {
    await markCouponsRestored(context.store, getTimeZone(context.settings.timeZone).today());
    return await loadStatus(context);
  } finally {
    await context.store.close();
  }
}

async function restore({
  args: [path],
  options,
  settings,
}: Invocation<{ replace?: boolean }>): Promise<Restored<Status>> {
  return (await import('../../lib/platform/clickhouse/backup.ts')).restore(await settings(), path, {
    replace: options.replace,
    inspect,
  });
}

export function addBackupCommands(program: Command): void {
  program
    .command('backup <file>')
    .description('write the embedded store to one file, also while `serve` runs')
    .action(commandAction(backUp, ({ path, bytes }) => `Wrote ${path} (${formatDecimal(bytes / 1e6, 1)} MB).`));

  program
    .command('restore <file>')
    .description('make the embedded store from a backup')
    .option('--replace', 'move aside the store that is there')
    .action(
      commandAction(restore, (restored) =>
        joinParagraphs(
          renderStatus(restored),
          restored.replaced && `The store that was there is in ${restored.replaced}.`,
        ),
      ),
    );
}
