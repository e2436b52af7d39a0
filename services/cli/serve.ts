/** The `adkeep serve` command. */
import type { Command } from 'commander';
import { type Address, addAddressOptions } from '../../lib/platform/cli/address.ts';
import { commandAction, type Invocation } from '../../lib/platform/cli/command.ts';
import { print } from '../../lib/platform/cli/output.ts';

async function serveUntilStopped({ options: { data, json, port, host } }: Invocation<Address>): Promise<never> {
  const { openRecoveredContext } = await import('../context.ts');
  const { serve } = await import('../serve.ts');
  await serve(await openRecoveredContext({ data, share: true }), {
    port,
    host,
    onListening: (address) =>
      print(json ? JSON.stringify(address) : `adkeep is serving at ${address.link}\n${address.note ?? ''}`.trimEnd()),
  });
  // A training run that was left unfinished would keep the process alive.
  process.exit();
}

export function addServeCommand(program: Command): void {
  addAddressOptions(program.command('serve'))
    .description('run the whole pipeline, the API and the console')
    .action(commandAction(serveUntilStopped));
}
