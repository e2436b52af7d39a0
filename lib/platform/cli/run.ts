/** Runs a command line, and turns a failure into a message and an exit status. */
import { type Command, CommanderError } from 'commander';
import { UserError } from '../../base/errors.ts';
import { BrokenPipe, clearProgress, warn } from './output.ts';

const EXIT_FAILED = 1;
const EXIT_USAGE = 2;

/** Says what went wrong, and returns the exit status. Only a bug of our own shows its stack. */
function reportError(error: Error): number {
  // Commander has already printed its own message, or the help.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT_USAGE;
  const isBug = !(error instanceof UserError) && !(error as NodeJS.ErrnoException).syscall;
  const hint = error instanceof UserError && error.command ? ` Run: ${error.command}` : '';
  warn(`error: ${isBug ? (error.stack ?? error) : error.message}${hint}`);
  return error instanceof UserError && error.code === 'usage' ? EXIT_USAGE : EXIT_FAILED;
}

export async function runProgram(program: Command): Promise<void> {
  try {
    await program.parseAsync();
  } catch (error) {
    if (!(error instanceof BrokenPipe)) process.exitCode = reportError(error as Error);
  } finally {
    clearProgress();
  }
}
