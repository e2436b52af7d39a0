import type { Command } from 'commander';
import { action, type Invocation, integerOption } from '../../lib/platform/cli/command.ts';
import { print } from '../../lib/platform/cli/output.ts';

export interface Address {
  port?: number;
  host?: string;
}

export const withAddress = (command: Command): Command =>
  command
    .option('--port <n>', 'the port, or 0 for any that is free (for serve, 8484 unless set)', integerOption(0, 65_535))
    .option('--host <address>', 'where to listen (default: 127.0.0.1)');

async function serveUntilStopped({ options: { data, json, port, host } }: Invocation<Address>): Promise<never> {
  const [{ openPorts }, { serve }] = await Promise.all([
    import('../../lib/platform/process/context.ts'),
    import('../serve.ts'),
  ]);
  await serve(await openPorts({ data, share: true }), {
    port,
    host,
    onListening: (where) => print(json ? JSON.stringify(where) : `adkeep is serving at ${where.link}`),
  });
  // A training that was left unfinished would keep the process alive.
  process.exit();
}

export function addServe(program: Command): void {
  withAddress(program.command('serve'))
    .description('run the whole pipeline, the API and the console')
    .action(action(serveUntilStopped));
}
