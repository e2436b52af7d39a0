/** Turns a file's bytes into blocks of whole lines. */
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { UserError } from '../../../base/errors.ts';
import { encodingError } from '../errors.ts';
import type { OnProgress } from './table.ts';

/** Reads a file's text from the start each time that it is called. Every block ends in \n. */
export type TextBlocks = (onProgress?: OnProgress, maxLineLength?: number) => AsyncGenerator<string>;

const MEGABYTE = 2 ** 20;
const MAX_LINE_LENGTH = 8 * MEGABYTE;
/** The header and the columns are worked out from the first block, so it must not be too short. */
const MIN_BLOCK_LENGTH = 2 ** 15;

/** One name must give one id, whether it was typed on a Mac, copied from a web page or padded with NULs. */
export function normalizeText(text: string): string {
  // Nearly all text is plain ASCII, for which these two checks are several times faster than the rewriting.
  if (Buffer.byteLength(text) === text.length && !text.includes('\0')) return text;
  return text
    .normalize()
    .replace(/[\u00a0\u202f]/g, ' ')
    .replace(/[\0\ufeff]/g, '');
}

function toBlock(lines: string): string {
  // UTF-16 that has lost its byte-order mark can be valid UTF-8, with a NUL on each side of every separator.
  if (lines.includes('\0') && /\0[,;\t|]\0[^\0]/.test(lines)) throw encodingError('utf-16le');
  return normalizeText(lines.includes('\r') ? lines.replace(/\r{1,2}\n|\r/g, '\n') : lines);
}

/**
 * This is the Encoding Standard's decode, in the form that streams: a byte-order mark overrules the label. Bytes that
 * are not valid throw, so no character is ever replaced silently.
 */
export function createDecoder(firstBytes: Buffer, label: string): (bytes?: Buffer) => string {
  const decoder = new TextDecoder(getBOMEncoding(firstBytes) ?? label, { fatal: true });
  return (bytes) => {
    try {
      return decoder.decode(bytes, { stream: bytes !== undefined });
    } catch {
      throw encodingError();
    }
  };
}

export async function* readTextBlocks(
  chunks: AsyncIterable<Buffer>,
  decode: (bytes?: Buffer) => string,
  maxLineLength = MAX_LINE_LENGTH,
): AsyncGenerator<string> {
  let pending = '';
  for await (const chunk of chunks) {
    const text = decode(chunk);
    // A \r at the very end may be the first half of a \r\n, so it does not end a line yet.
    const end = text.lastIndexOf('\n') + 1 || text.slice(0, -2).lastIndexOf('\r') + 1;
    if (end > 0 && pending.length + text.length >= MIN_BLOCK_LENGTH) {
      yield toBlock(pending + text.slice(0, end));
      pending = text.slice(end);
    } else {
      pending += text;
    }
    if (pending.length > maxLineLength) {
      throw new UserError('too-large', `a line is longer than the limit of ${maxLineLength / MEGABYTE} MB`);
    }
  }
  pending += decode();
  if (pending) yield toBlock(/[\r\n]$/.test(pending) ? pending : `${pending}\n`);
}

/** In V8 a substring keeps alive the whole block that it was cut from, so text that we keep is copied first. */
export const copyString = (text: string): string => Buffer.from(text).toString();
