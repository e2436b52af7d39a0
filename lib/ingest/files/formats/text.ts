/** Turns a file's bytes into blocks of whole lines. */
import { UserError } from '../../../base/errors.ts';
import type { OnProgress } from './table.ts';

/** Reads a file's text from the start each time that it is called. Every block ends in \n. */
export type TextBlocks = (onProgress?: OnProgress) => AsyncGenerator<string>;

const MAX_LINE_LENGTH = 8 * 2 ** 20;
/** The header and the columns are worked out from the first block, so it must not be too short. */
const MIN_BLOCK_LENGTH = 2 ** 15;

/** One name must give one id, whether it was typed on a Mac, copied from a web page or padded with NULs. */
export function normalizeText(text: string): string {
  return text
    .normalize()
    .replace(/[\u00a0\u202f]/g, ' ')
    .replace(/[\0\ufeff]/g, '');
}

function toBlock(lines: string): string {
  return normalizeText(lines.includes('\r') ? lines.replace(/\r{1,2}\n|\r/g, '\n') : lines);
}

/** Bytes that are not valid in the encoding throw, so no character is ever replaced silently. */
export async function* readTextBlocks(chunks: AsyncIterable<Buffer>, encoding: string): AsyncGenerator<string> {
  const decoder = new TextDecoder(encoding, { fatal: true });
  let pending = '';
  for await (const chunk of chunks) {
    const text = decoder.decode(chunk, { stream: true });
    // A \r at the very end may be the first half of a \r\n, so it does not end a line yet.
    const end = text.lastIndexOf('\n') + 1 || text.slice(0, -2).lastIndexOf('\r') + 1;
    if (end > 0 && pending.length + text.length >= MIN_BLOCK_LENGTH) {
      yield toBlock(pending + text.slice(0, end));
      pending = text.slice(end);
    } else {
      pending += text;
    }
    if (pending.length > MAX_LINE_LENGTH) throw new UserError('too-large', 'a line is longer than the limit of 8 MB');
  }
  pending += decoder.decode();
  if (pending) yield toBlock(/[\r\n]$/.test(pending) ? pending : `${pending}\n`);
}

/** In V8 a substring keeps alive the whole block that it was cut from, so text that we keep is copied first. */
export const copyString = (text: string): string => Buffer.from(text).toString();
