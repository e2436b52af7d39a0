import type { Command } from 'commander';
import type { ServeOptions } from '../serve.ts';
import { action, type Invocation, integerOption } from './command.ts';
import { print } from './output.ts';

export type Listening = Invocation<{ port?: number; host?: string }>;

export const withAddress = (command: Command): Command =>
  command
    .option('--port <n>', 'the port, or 0 for any that is free (default: 8484)', integerOption(0, 65_535))
    .option('--host <address>', 'where to listen (default: 127.0.0.1)');

/** Serves until a signal comes, and then ends the process, which a training left unfinished would keep alive. */
export async function serveUntilStopped(options: Listening['options'] & Partial<ServeOptions>): Promise<never> {
  const { serve } = await import('../serve.ts');
  await serve({
    onListening: (where) => print(options.json ? JSON.stringify(where) : `adkeep is serving at ${where.link}`),
    ...options,
  });
  process.exit();
}

export function addServe(program: Command): void {
  withAddress(program.command('serve'))
    .description('run the whole pipeline, the API and the console')
    .action(action(({ options }: Listening) => serveUntilStopped(options)));
}
