/** Everything that a command writes passes through here: results to stdout, and the rest to stderr. */
import { createRequire } from 'node:module';
import type { SingleBar } from 'cli-progress';
import type { Progress } from '../../base/progress.ts';

/** Names come from users' files. A control character in one could move the cursor or reorder the line. */
export const printable = (text: string): string => text.replace(/(?!\n)[\p{Cc}\p{Bidi_Control}]/gu, ' ');

let bar: SingleBar | undefined;

export const progress: Progress = (step, share) => {
  if (!process.stderr.isTTY) return;
  if (!bar) {
    const bars: typeof import('cli-progress') = createRequire(import.meta.url)('cli-progress');
    const look = { format: '{bar} {percentage}%  {step}', barsize: 24, clearOnComplete: true, linewrap: true };
    bar = new bars.SingleBar(look, bars.Presets.shades_classic);
    bar.start(1, share, { step: printable(step) });
  }
  bar.update(share, { step: printable(step) });
};

export function clearProgress(): void {
  bar?.stop();
  bar = undefined;
}

/** The reader has seen enough, as `head` does. It unwinds the command, which so closes its store, and is no failure. */
export class ReaderGone extends Error {}

// A failed write is told to its own callback. Without a listener it would also end the process on the spot.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

/** Writes data to stdout as it is, and waits for a slow reader, so that a long result never piles up in memory. */
export function write(data: string | Uint8Array): Promise<void> {
  clearProgress();
  return new Promise((resolve, reject) =>
    process.stdout.write(data, (error?: NodeJS.ErrnoException | null) => {
      if (error) reject(error.code === 'EPIPE' ? new ReaderGone() : error);
      else resolve();
    }),
  );
}

/** A result, for people. */
export const print = (text: string): Promise<void> => write(`${printable(text)}\n`);

/** A warning, or any other remark that is not the result. */
export function warn(text: string): void {
  clearProgress();
  process.stderr.write(`${printable(text)}\n`);
}
