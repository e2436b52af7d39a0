import { isAscii, isUtf8 } from 'node:buffer';
import { UserError } from '../errors.ts';

export const LONGEST_LINE = 8 * 2 ** 20;

/** One name must be one id, whether it was typed on a Mac, copied from a web page or padded by a mainframe. */
export const tidy = (text: string): string =>
  text
    .normalize()
    .replace(/[\u00a0\u202f]/g, ' ')
    .replace(/[\0\ufeff]/g, '');

export async function encodingOf(bytes: Buffer): Promise<string> {
  const wholeLines = bytes.subarray(0, bytes.lastIndexOf('\n') + 1 || undefined);
  if (isUtf8(wholeLines) && isUtf8(bytes.subarray(0, 2).filter((byte) => byte >= 0xfe))) return 'utf-8';
  return (await import('chardet')).detect(bytes) ?? 'utf-8';
}

/** Decodes a stream into blocks of whole lines, each ending in \n. */
export async function* blocksOf(chunks: AsyncIterable<Buffer>, encoding?: string): AsyncGenerator<string> {
  let decoder = encoding ? new TextDecoder(encoding, { fatal: true }) : undefined;
  let rest = '';
  const finish = (lines: string): string => {
    const block = lines.includes('\r') ? lines.replace(/\r+\n|\r/g, '\n') : lines;
    return decoder || block.includes('\0') ? tidy(block) : block;
  };
  for await (const chunk of chunks) {
    // Plain ASCII says nothing of the encoding, so the choice waits for the first byte that does.
    if (!decoder && !isAscii(chunk)) decoder = new TextDecoder(await encodingOf(chunk), { fatal: true });
    const text = decoder ? decoder.decode(chunk, { stream: true }) : chunk.toString('latin1');
    // A \r at the very end may be half of a \r\n.
    const end = text.lastIndexOf('\n') + 1 || text.slice(0, -2).lastIndexOf('\r') + 1;
    if (end > 0) yield finish(rest + text.slice(0, end));
    rest = end > 0 ? text.slice(end) : rest + text;
    if (rest.length > LONGEST_LINE) throw new UserError('too-large', 'a line is longer than the limit of 8 MB');
  }
  if (rest) yield finish(`${rest}\n`);
}

/** A slice of text keeps alive the whole block that it was cut from, and a copy does not. */
export const copyOf = (text: string): string => Buffer.from(text).toString();
