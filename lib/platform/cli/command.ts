/** What every command shares: access to the store, the two ways to show a result, and the parsers of its options. */
import { Command, InvalidArgumentError } from 'commander';
import { type Day, formatDay, parseDay } from '../../base/day.ts';
import type { Context } from '../process/context.ts';
import type { Settings } from '../process/settings.ts';
import { type CommandChange, describeCommand, watchWrites } from './changes.ts';
import { print, showProgressIfSlow, warn, write } from './output.ts';

type ContextOpener = (data?: string) => Promise<Context>;
type ChangeRecorder = (context: Context, change: CommandChange) => Promise<void>;

/** The root command. It is told how to open the store and how to audit, which involve features that this layer cannot import. */
export class Program extends Command {
  readonly openContext: ContextOpener;
  readonly recordChange: ChangeRecorder;

  constructor(name: string, openContext: ContextOpener, recordChange: ChangeRecorder) {
    super(name);
    this.openContext = openContext;
    this.recordChange = recordChange;
  }
}

function findProgram(command: Command | null): Program {
  if (!command) throw new Error('A command that opens the store must be added to a Program.');
  return command instanceof Program ? command : findProgram(command.parent);
}

export interface Invocation<Options> {
  args: string[];
  options: Options & { data?: string; json?: boolean };
  /** Opens the store on first use. It is closed when the command ends. */
  context(): Promise<Context>;
  /** Reads the settings without opening the store. */
  settings(): Promise<Settings>;
}

/** Lends the store to `work`, and closes it afterwards. If `work` wrote to it, the command goes into the audit log. */
async function withContext<Result>(
  command: Command,
  work: (context: () => Promise<Context>) => Promise<Result>,
): Promise<Result> {
  const { data, dryRun } = command.optsWithGlobals<{ data?: string; dryRun?: boolean }>();
  let opened: Promise<Context> | undefined;
  let hasWritten = false;
  let failed = true;
  async function open(): Promise<Context> {
    const context = await findProgram(command).openContext(data);
    return {
      ...context,
      store: watchWrites(context.store, () => {
        hasWritten = true;
      }),
    };
  }
  try {
    const result = await work(() => (opened ??= open()));
    failed = false;
    return result;
  } finally {
    const context = await opened;
    if (context && hasWritten && !dryRun) {
      await findProgram(command)
        .recordChange(context, { ...describeCommand(command), failed })
        .catch((error) => warn(`This change is missing from the audit log: ${error.message}`));
    }
    await context?.store.close();
  }
}

/**
 * Builds a command's action. `run` returns plain data, which is printed as JSON under --json and by `render` otherwise.
 * A command that streams its own result returns undefined. Import heavy code inside `run`, so that --help stays fast.
 */
export function commandAction<Options, Result>(
  run: (invocation: Invocation<Options>) => Promise<Result | undefined>,
  render: (result: Result) => string = () => '',
): (this: Command) => Promise<void> {
  return async function () {
    const options = this.optsWithGlobals<Invocation<Options>['options']>();
    const settings = async (): Promise<Settings> => ({
      ...(await import('../process/settings.ts')).readSettings(),
      ...(options.data && { data: options.data }),
    });
    showProgressIfSlow();
    const result = await withContext(this, (context) => run({ args: this.args, options, context, settings }));
    if (result === undefined) return;
    await (options.json ? write(`${JSON.stringify(result)}\n`) : print(render(result)));
  };
}

export function dayOption(text: string): Day {
  const day = parseDay(text);
  if (!Number.isInteger(day) || day < 0 || formatDay(day) !== text) {
    throw new InvalidArgumentError('Give a day as YYYY-MM-DD.');
  }
  return day;
}

export function numberOption(min = 0, max = Infinity): (text: string) => number {
  return (text) => {
    const value = text.trim() ? Number(text) : NaN;
    if (Number.isFinite(value) && value >= min && value <= max) return value;
    const range = max === Infinity ? `of ${min} or more` : `from ${min} to ${max}`;
    throw new InvalidArgumentError(`Give a number ${range}.`);
  };
}

export function integerOption(min = 0, max = 2 ** 32 - 1): (text: string) => number {
  return (text) => {
    const value = numberOption(min, max)(text);
    if (!Number.isInteger(value)) throw new InvalidArgumentError('Give a whole number.');
    return value;
  };
}
