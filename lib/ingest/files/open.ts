/** Tells a file's format from its first bytes, since its name is often wrong. */
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { UserError } from '../../base/errors.ts';
import { type Blocks, csvTable } from './csv.ts';
import type { Decoding } from './encoding.ts';
import { jsonArray, jsonLines, objectTable } from './objects.ts';
import type { OnShare, Table } from './table.ts';
import { blocksOf } from './text.ts';

export interface OpenOptions extends Decoding {
  sheet?: string;
  /** Throws for a sheet that holds none of our kinds of data. */
  check?: (table: Table) => unknown;
}

const CHUNK_BYTES = 2 ** 17;
const LARGEST_IN_MEMORY = 256 * 2 ** 20;

async function first<T>(items: AsyncIterable<T>): Promise<T | undefined> {
  for await (const item of items) return item;
}

async function whole(chunks: AsyncIterable<Buffer>): Promise<Buffer> {
  const parts: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > LARGEST_IN_MEMORY) throw new UserError('too-large', 'it is over the limit of 256 MB for its format');
    parts.push(chunk);
  }
  return Buffer.concat(parts);
}

export async function openTable(path: string, options: OpenOptions = {}): Promise<Table> {
  const { sheet, scoreOf = () => 0, check = () => {} } = options;
  const stats = await stat(path);
  if (!stats.isFile()) throw new UserError('invalid', 'it is a folder or a pipe, not a file');
  const isGzipped = (await first<Buffer>(createReadStream(path, { end: 1 })))?.toString('hex') === '1f8b';

  async function* bytes(onShare?: OnShare): AsyncGenerator<Buffer> {
    const file = createReadStream(path, { highWaterMark: CHUNK_BYTES });
    const chunks: Readable = isGzipped ? pipeline(file, createGunzip({ chunkSize: CHUNK_BYTES }), () => {}) : file;
    for await (const chunk of chunks) {
      onShare?.(file.bytesRead / stats.size);
      yield chunk;
    }
  }

  const magic = (await first(bytes()))?.toString('latin1', 0, 4);
  if (magic === 'PAR1') return (await import('./parquet.ts')).parquetTable(isGzipped ? await whole(bytes()) : path);
  if (magic === 'PK\x03\x04') {
    return (await import('./workbook.ts')).workbookTable(await whole(bytes()), scoreOf, check, sheet);
  }
  if (magic === '\xd0\xcf\x11\xe0') {
    throw new UserError('invalid', 'it is an old .xls workbook, or has a password. Save it as .xlsx or CSV.');
  }

  const blocks: Blocks = (onShare) => blocksOf(bytes(onShare), options);
  const head = (await first(blocks())) ?? '';
  if (head.trim() === '') throw new UserError('invalid', 'the file is empty');
  if (/^\s*\[\s*[{\]]/.test(head)) return objectTable('JSON', await jsonArray(blocks));
  if (head.split('\n', 20).some((line) => /^\s*\{\s*"/.test(line))) return objectTable('JSON Lines', jsonLines(blocks));
  return csvTable(head, blocks, scoreOf);
}

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'its text is damaged, or in another encoding. Name that with --encoding NAME.',
  ERR_ENCODING_NOT_SUPPORTED: 'its encoding is not known. Name it with --encoding NAME, such as windows-1252.',
  Z_BUF_ERROR: 'the gzip data is cut short',
};

/** Says which file could not be read. Whatever a decoder throws is about the file that it was given. */
export function fileError(path: string, error: unknown): UserError {
  const { code = '', message } = error as NodeJS.ErrnoException;
  if (error instanceof UserError) return new UserError(error.code, `${path}: ${message}`);
  return new UserError('invalid', `${path}: ${CAUSES[code] ?? `it cannot be read (${message})`}`);
}
