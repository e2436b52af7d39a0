import { isAscii } from 'node:buffer';
import { UserError } from '../../base/errors.ts';
import { checkWestern, type Decoding, encodingOf, WESTERN } from './encoding.ts';

const LONGEST_LINE = 8 * 2 ** 20;
/** The first block is the sample from which a file is understood, so a small file comes whole. */
const SMALLEST_BLOCK = 2 ** 15;

/** One name must be one id, whether it was typed on a Mac, copied from a web page or padded by a mainframe. */
export const tidy = (text: string): string =>
  text
    .normalize()
    .replace(/[\u00a0\u202f]/g, ' ')
    .replace(/[\0\ufeff]/g, '');

/** Decodes a stream into blocks of whole lines, each ending in \n. */
export async function* blocksOf(chunks: AsyncIterable<Buffer>, decoding: Decoding): AsyncGenerator<string> {
  const { encoding } = decoding;
  let decoder = encoding ? new TextDecoder(encoding, { fatal: true }) : undefined;
  let rest = '';
  const finish = (lines: string): string => {
    if (!encoding && decoder?.encoding === WESTERN) checkWestern(lines);
    const block = lines.includes('\r') ? lines.replace(/\r{1,2}\n|\r/g, '\n') : lines;
    return decoder || block.includes('\0') ? tidy(block) : block;
  };
  for await (const chunk of chunks) {
    // Plain ASCII says nothing of the encoding, so the choice waits for the first byte that does.
    if (!decoder && !isAscii(chunk)) decoder = new TextDecoder(await encodingOf(chunk, decoding), { fatal: true });
    const text = decoder ? decoder.decode(chunk, { stream: true }) : chunk.toString('latin1');
    // A \r at the very end may be half of a \r\n.
    const end = text.lastIndexOf('\n') + 1 || text.slice(0, -2).lastIndexOf('\r') + 1;
    if (end > 0 && rest.length + text.length >= SMALLEST_BLOCK) {
      yield finish(rest + text.slice(0, end));
      rest = text.slice(end);
    } else rest += text;
    if (rest.length > LONGEST_LINE) throw new UserError('too-large', 'a line is longer than the limit of 8 MB');
  }
  rest += decoder?.decode() ?? '';
  if (rest) yield finish(/[\r\n]$/.test(rest) ? rest : `${rest}\n`);
}

/** A slice of text keeps alive the whole block that it was cut from, and a copy does not. */
export const copyOf = (text: string): string => Buffer.from(text).toString();
