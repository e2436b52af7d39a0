import type { Command } from 'commander';
import { type Day, formatDay, parseDay } from '../../base/day.ts';
import { action, dayOption, type Invocation } from '../../platform/cli/command.ts';

export function addClose(program: Command): void {
  program
    .command('close')
    .description("give your word that these days' reports are all in, so that an open day or a hole is scored")
    .argument('<days...>', 'as YYYY-MM-DD', (text, earlier: Day[] = []) => [...earlier, dayOption(text)])
    .option('--source <name>', 'needed when the store has several')
    .action(
      action(
        async ({ args, options, ports }: Invocation<{ source?: string }>) => {
          const days = args.map(parseDay);
          const { closeStoredDays } = await import('./jobs.ts');
          return { source: await closeStoredDays(await ports(), days, options.source), closed: days.map(formatDay) };
        },
        ({ source, closed }) => `Closed ${closed.join(', ')} in source ${source}.`,
      ),
    );
}
