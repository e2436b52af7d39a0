/**
 * Kafka's four compression codecs, each with a limit on its output, since a few kilobytes can expand to gigabytes. A
 * batch that a codec refuses becomes a dead letter.
 */
import { createRequire } from 'node:module';
import { promisify } from 'node:util';
import zlib from 'node:zlib';
import { Decompress as ZstdStream } from 'fzstd';

const require = createRequire(import.meta.url);
const snappy = require('kafkajs-snappy')();
const lz4 = new (require('@2l/kafkajs-lz4'))();
const gzip = promisify(zlib.gzip);

/** Producers usually send batches of at most 1 MB before compression. */
const MAX_BATCH_BYTES = 64 * 2 ** 20;
const MAX_CHUNK_BYTES = 2 ** 20;

function checkSize(bytes: number): void {
  if (bytes > MAX_BATCH_BYTES) throw new Error(`it expands to over ${MAX_BATCH_BYTES / 2 ** 20} MB`);
}

const LZ4_FLAGS = { blockChecksum: 0x10, contentSize: 0x08, dictionary: 0x01 };
const LZ4_MAX_RATIO = 255;

/** The library takes no limit, so this finds an upper bound on a frame's content from the sizes of its blocks. */
function boundLz4Content(frame: Buffer): number {
  const has = (flag: number): boolean => (frame[4] & flag) !== 0;
  const maxBlockBytes = 2 ** (8 + 2 * ((frame[5] >> 4) & 7));
  let position = 7 + (has(LZ4_FLAGS.contentSize) ? 8 : 0) + (has(LZ4_FLAGS.dictionary) ? 4 : 0);
  let bound = 0;
  while (position + 4 <= frame.length) {
    // The highest bit only says whether the block is compressed, and a size of zero ends the frame.
    const blockBytes = frame.readUInt32LE(position) & 0x7fffffff;
    if (blockBytes === 0) break;
    bound += Math.min(maxBlockBytes, LZ4_MAX_RATIO * blockBytes);
    position += 4 + blockBytes + (has(LZ4_FLAGS.blockChecksum) ? 4 : 0);
  }
  return bound;
}

export const codecs = {
  GZIP: {
    compress: ({ buffer }: { buffer: Buffer }) => gzip(buffer),
    // The thread pool would cost a round trip for every 16 KB, and no heartbeat is sent until a whole fetch is decoded.
    async decompress(bytes: Buffer): Promise<Buffer> {
      try {
        // A gzip stream ends with the size of its content. One chunk that holds it all saves joining many small ones.
        const chunkSize = zlib.constants.Z_MIN_CHUNK + Math.min(bytes.readUInt32LE(bytes.length - 4), MAX_CHUNK_BYTES);
        return zlib.unzipSync(bytes, { chunkSize, maxOutputLength: MAX_BATCH_BYTES });
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') checkSize(Infinity);
        throw error;
      }
    },
  },
  Snappy: {
    // The format cannot expand more than about twentyfold, so it is enough to check afterwards.
    async decompress(bytes: Buffer): Promise<Buffer> {
      const content = await snappy.decompress(bytes);
      checkSize(content.length);
      return content;
    },
  },
  LZ4: {
    async decompress(bytes: Buffer): Promise<Buffer> {
      checkSize(boundLz4Content(bytes));
      return lz4.decompress(bytes);
    },
  },
  ZSTD: {
    async decompress(bytes: Buffer): Promise<Buffer> {
      const blocks: Uint8Array[] = [];
      let size = 0;
      new ZstdStream((block) => {
        size += block.length;
        checkSize(size);
        blocks.push(block);
      }).push(bytes, true);
      return Buffer.concat(blocks);
    },
  },
};
