/** Everything that a command writes passes through here: results to stdout, and the rest to stderr. */
import { createRequire } from 'node:module';
import type { GenericFormatter, SingleBar } from 'cli-progress';
import type { Progress } from '../../base/progress.ts';

/** Names come from users' files. A control character in one could move the cursor or reorder the line. */
export const printable = (text: string): string => text.replace(/(?!\n)[\p{Cc}\p{Bidi_Control}]/gu, ' ');

/** A command that has shown nothing for this long says that it is at work. */
const MAX_SILENCE_MS = 1500;

let bar: SingleBar | undefined;
let silenceTimer: NodeJS.Timeout | undefined;

function createBar(): SingleBar {
  const bars: typeof import('cli-progress') = createRequire(import.meta.url)('cli-progress');
  // A step that cannot tell how far it has come stays at 0, and shows only the time that has passed.
  const format: GenericFormatter = (options, params, payload) => {
    const share = params.progress > 0 ? '{bar} {percentage}%  ' : '';
    return bars.Format.Formatter({ ...options, format: `${share}{step} ({duration_formatted})` }, params, payload);
  };
  return new bars.SingleBar(
    { format, barsize: 24, clearOnComplete: true, linewrap: true },
    bars.Presets.shades_classic,
  );
}

export const progress: Progress = (step, share) => {
  if (!process.stderr.isTTY) return;
  clearTimeout(silenceTimer);
  if (!bar) {
    bar = createBar();
    bar.start(1, share, { step: printable(step) });
  }
  bar.update(share, { step: printable(step) });
};

/** Any command can be slow on a large store, so each one calls this when it starts. */
export function showProgressIfSlow(): void {
  silenceTimer = setTimeout(() => progress('Working', 0), MAX_SILENCE_MS).unref();
}

export function clearProgress(): void {
  clearTimeout(silenceTimer);
  bar?.stop();
  bar = undefined;
}

/** Thrown when the reader closes the pipe, as `head` does. It ends the command and closes its store, without failing. */
export class BrokenPipe extends Error {}

// A failed write is reported to its callback. Without a listener, the error event would also crash the process.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

/** Writes data to stdout as it is, and waits for a slow reader, so that a long result never piles up in memory. */
export function write(data: string | Uint8Array): Promise<void> {
  clearProgress();
  return new Promise((resolve, reject) =>
    process.stdout.write(data, (error?: NodeJS.ErrnoException | null) => {
      if (error) reject(error.code === 'EPIPE' ? new BrokenPipe() : error);
      else resolve();
    }),
  );
}

/** Prints a result for people to read. */
export const print = (text: string): Promise<void> => write(`${printable(text)}\n`);

/** Prints a warning, or any other remark that is not the result, to stderr. */
export function warn(text: string): void {
  clearProgress();
  process.stderr.write(`${printable(text)}\n`);
}
