/** Opens a file as a table. The format is told from the first bytes, since a file's name is often wrong. */
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { normalizeEncoding } from '@exodus/bytes/encoding.js';
import { UserError } from '../../../base/errors.ts';
import { openCsv } from './csv.ts';
import { openJsonArray, openJsonLines } from './json.ts';
import type { FileTable, OnProgress } from './table.ts';
import { createDecoder, readTextBlocks, type TextBlocks } from './text.ts';
import type { SheetOptions } from './workbook.ts';

export interface OpenOptions extends Partial<SheetOptions> {
  /** A label of the WHATWG Encoding Standard, for text that has no byte-order mark. */
  encoding?: string;
  isInArchive?: boolean;
}

/** The magic numbers that files begin with, in Latin-1. */
const MAGIC = {
  gzip: '\x1f\x8b',
  parquet: 'PAR1',
  zip: 'PK\x03\x04',
  legacyExcel: '\xd0\xcf\x11\xe0',
};
const CHUNK_BYTES = 2 ** 17;
const MAX_BYTES_IN_MEMORY = 256 * 2 ** 20;
/** A JSON Lines file has an object within this many lines of its top. */
const JSON_SEARCH_LINES = 20;

async function readFirst<Item>(items: AsyncIterable<Item>): Promise<Item | undefined> {
  for await (const item of items) return item;
}

async function readAll(chunks: AsyncIterable<Buffer>): Promise<Buffer> {
  const parts: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > MAX_BYTES_IN_MEMORY) throw new UserError('too-large', 'it is over the limit of 256 MB for its format');
    parts.push(chunk);
  }
  return Buffer.concat(parts);
}

const startsWith = (bytes: Buffer | undefined, magic: string): boolean =>
  bytes?.toString('latin1', 0, magic.length) === magic;

/** Reads a file's bytes from the start each time that it is called. */
type ByteChunks = (onProgress?: OnProgress) => AsyncGenerator<Buffer>;

async function openText(readBytes: ByteChunks, firstChunk: Buffer, options: OpenOptions): Promise<FileTable> {
  const { encoding = 'utf-8', scoreHeader = () => 0 } = options;
  if (!normalizeEncoding(encoding)) {
    throw new UserError(
      'invalid',
      `the encoding "${encoding}" is not known. Names are such as windows-1252 or shift_jis.`,
    );
  }
  const blocks: TextBlocks = (onProgress, maxLineLength) =>
    readTextBlocks(readBytes(onProgress), createDecoder(firstChunk, encoding), maxLineLength);
  // An array may be one long line, so it is recognised before any line has been read.
  if (/^\s*\[\s*[{\]]/.test(createDecoder(firstChunk, encoding)(firstChunk))) return openJsonArray(blocks);
  const firstBlock = (await readFirst(blocks())) ?? '';
  if (firstBlock.trim() === '') throw new UserError('invalid', 'the file is empty');
  if (firstBlock.split('\n', JSON_SEARCH_LINES).some((line) => /^\s*\{\s*"/.test(line))) return openJsonLines(blocks);
  return openCsv(firstBlock, blocks, scoreHeader);
}

/** A zip file is a workbook, or else an archive with a report inside it. */
async function openZip(bytes: Buffer, options: OpenOptions): Promise<FileTable> {
  const { sheet, scoreHeader = () => 0, holdsData = () => true } = options;
  const { unpackReport } = await import('./archive.ts');
  const report = unpackReport(bytes, sheet);
  if (report && options.isInArchive) throw new UserError('invalid', 'it is an archive within an archive. Unzip it.');
  if (!report) return (await import('./workbook.ts')).openWorkbook(bytes, { sheet, scoreHeader, holdsData });
  async function* readReport(onProgress?: OnProgress): AsyncGenerator<Buffer> {
    for (let start = 0; report && start < report.bytes.length; start += CHUNK_BYTES) {
      onProgress?.(start / report.bytes.length);
      yield report.bytes.subarray(start, start + CHUNK_BYTES);
    }
  }
  return openBytes(readReport, { ...options, sheet: sheet === report.name ? undefined : sheet, isInArchive: true });
}

/** `path` is given if the bytes lie on disk as they are, so that they can be read in any order. */
async function openBytes(readBytes: ByteChunks, options: OpenOptions, path?: string): Promise<FileTable> {
  // The libraries for Parquet and workbooks are slow to load, so they are imported only when needed.
  const firstChunk = (await readFirst(readBytes())) ?? Buffer.alloc(0);
  if (startsWith(firstChunk, MAGIC.parquet)) {
    const { openParquet } = await import('./parquet.ts');
    return openParquet(path ?? (await readAll(readBytes())));
  }
  if (startsWith(firstChunk, MAGIC.zip)) return openZip(await readAll(readBytes()), options);
  if (startsWith(firstChunk, MAGIC.legacyExcel)) {
    throw new UserError('invalid', 'it is an old .xls workbook, or has a password. Save it as .xlsx or CSV.');
  }
  return openText(readBytes, firstChunk, options);
}

export async function openTable(path: string, options: OpenOptions = {}): Promise<FileTable> {
  const stats = await stat(path);
  if (!stats.isFile()) throw new UserError('invalid', 'it is a folder or a pipe, not a file');
  const isGzipped = startsWith(await readFirst<Buffer>(createReadStream(path, { end: 1 })), MAGIC.gzip);

  async function* readBytes(onProgress?: OnProgress): AsyncGenerator<Buffer> {
    const file = createReadStream(path, { highWaterMark: CHUNK_BYTES });
    // The pipeline's errors are thrown by the loop below, so its callback has nothing to do.
    const chunks: Readable = isGzipped ? pipeline(file, createGunzip({ chunkSize: CHUNK_BYTES }), () => {}) : file;
    for await (const chunk of chunks) {
      onProgress?.(file.bytesRead / stats.size);
      yield chunk;
    }
  }
  return openBytes(readBytes, options, isGzipped ? undefined : path);
}
