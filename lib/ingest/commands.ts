/** The commands that bring data in: `import`, `imports`, `undo` and `close`. */
import type { Command } from 'commander';
import { type Day, formatDay, parseDay } from '../base/day.ts';
import { commandAction, dayOption, type Invocation } from '../platform/cli/command.ts';
import { addImportCommands, type LoadImportKinds } from './imports/commands.ts';

async function runClose({ args, options, context }: Invocation<{ source?: string }>) {
  const { closeDay, resolveSource } = await import('./days/jobs.ts');
  const days = args.map(parseDay);
  const source = await resolveSource(await context(), options.source);
  for (const day of days) await closeDay(await context(), source, day);
  return { source, closed: days.map(formatDay) };
}

export function addIngestCommands(program: Command, loadImportKinds: LoadImportKinds): void {
  addImportCommands(program, loadImportKinds);

  program
    .command('close')
    .description("give your word that these days' reports are all in, so that an open day or a hole is scored")
    .argument('<days...>', 'as YYYY-MM-DD', (text, earlier: Day[] = []) => [...earlier, dayOption(text)])
    .option('--source <name>', 'needed when the store has several')
    .action(commandAction(runClose, ({ source, closed }) => `Closed ${closed.join(', ')} in source ${source}.`));
}
