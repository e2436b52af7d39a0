/** What every command shares: its store, its two ways to show a result, and the parsers of its options. */
import { type Command, InvalidArgumentError } from 'commander';
import { type Day, formatDay, parseDay } from '../../base/day.ts';
import type { Ports } from '../process/context.ts';
import type { Settings } from '../process/settings.ts';
import { print, write } from './output.ts';

export interface Invocation<Options> {
  args: string[];
  options: Options & { data?: string; json?: boolean };
  /** Opens the store on first use. It is closed when the command ends. */
  ports(): Promise<Ports>;
  /** For a command that opens no store. */
  settings(): Promise<Settings>;
}

async function portsOf(data?: string): Promise<Ports> {
  const ports = await (await import('../process/context.ts')).openPorts({ data, early: true });
  const caughtUp = async (): Promise<void> => (await import('../kafka/admin.ts')).waitForKafka();
  return ports.settings.kafkaBrokers ? { ...ports, caughtUp } : ports;
}

/**
 * Makes a command's action. `run` returns plain data, which is printed as JSON under --json and by `render` otherwise.
 * A command that streams its own result returns undefined. Import the job inside `run`, so that --help stays fast.
 */
export function action<Options, Result>(
  run: (invocation: Invocation<Options>) => Promise<Result | undefined>,
  render: (result: Result) => string = () => '',
): (this: Command) => Promise<void> {
  return async function () {
    const options = this.optsWithGlobals<Invocation<Options>['options']>();
    const settings = async (): Promise<Settings> => ({
      ...(await import('../process/settings.ts')).readSettings(),
      ...(options.data && { data: options.data }),
    });
    let opened: Promise<Ports> | undefined;
    const ports = (): Promise<Ports> => (opened ??= portsOf(options.data));
    const result = await run({ args: this.args, options, ports, settings }).finally(async () =>
      (await opened)?.store.close(),
    );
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

export function numberOption(least = 0, most = Infinity): (text: string) => number {
  return (text) => {
    const value = text.trim() ? Number(text) : NaN;
    if (Number.isFinite(value) && value >= least && value <= most) return value;
    const range = most === Infinity ? `of ${least} or more` : `from ${least} to ${most}`;
    throw new InvalidArgumentError(`Give a number ${range}.`);
  };
}

export function integerOption(least = 0, most = 2 ** 32 - 1): (text: string) => number {
  return (text) => {
    const value = numberOption(least, most)(text);
    if (!Number.isInteger(value)) throw new InvalidArgumentError('Give a whole number.');
    return value;
  };
}
