import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { UserError } from '../../lib/base/errors.ts';
import { decimal } from '../../lib/base/format.ts';
import { paragraphs } from '../../lib/base/text-table.ts';
import { action, type Invocation } from '../../lib/platform/cli/command.ts';
import type { Backup, Restored } from '../../lib/platform/clickhouse/backup.ts';
import { renderStatus } from './status.ts';

async function backUp({ args: [path], ports, settings }: Invocation<object>): Promise<Backup> {
  const { data, clickhouseUrl } = await settings();
  const { engineFolder } = await import('../../lib/platform/clickhouse/embedded.ts');
  // Other commands make a store where there is none. A mistyped --data must not give a backup of nothing.
  if (!clickhouseUrl && !existsSync(engineFolder(data))) throw new UserError('not-found', `${data} holds no store.`);
  return (await import('../../lib/platform/clickhouse/backup.ts')).backUp(await ports(), path);
}

async function restore({ args: [path], options, settings }: Invocation<{ replace?: boolean }>): Promise<Restored> {
  return (await import('../../lib/platform/clickhouse/backup.ts')).restore(await settings(), path, options);
}

export function addBackup(program: Command): void {
  program
    .command('backup <file>')
    .description('write the embedded store to one file, also while `serve` runs')
    .action(action(backUp, ({ path, bytes }) => `Wrote ${path} (${decimal(bytes / 1e6, 1)} MB).`));

  program
    .command('restore <file>')
    .description('make the embedded store from a backup')
    .option('--replace', 'move aside the store that is there')
    .action(
      action(restore, (restored) =>
        paragraphs(renderStatus(restored), restored.replaced && `The store that was there is in ${restored.replaced}.`),
      ),
    );
}
