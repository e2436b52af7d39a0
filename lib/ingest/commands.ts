/** The commands that bring data in, and those that say which of it is complete. */
import type { Command } from 'commander';
import { addDayCommands } from './days/commands.ts';
import { addImportCommands, type LoadImportKinds } from './imports/commands.ts';

export function addIngestCommands(program: Command, loadImportKinds: LoadImportKinds): void {
  addImportCommands(program, loadImportKinds);
  addDayCommands(program);
}
