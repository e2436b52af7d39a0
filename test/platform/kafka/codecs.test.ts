import { createRequire } from 'node:module';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { codecs } from '../../../lib/platform/kafka/codecs.ts';

const lz4 = new (createRequire(import.meta.url)('@2l/kafkajs-lz4'))();

/** A frame with a window of 128 KB, whose blocks each say "128 KB of zeros" (RFC 8878, section 3.1.1). */
function zstdZeros(bytes: number) {
  const count = bytes / 2 ** 17;
  const blocks = Array.from({ length: count }, (_, index) => [index === count - 1 ? 3 : 2, 0, 0x10, 0]);
  return Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 0x38, ...blocks.flat()]);
}

test.each([
  ['GZIP', (bytes) => gzipSync(Buffer.alloc(bytes), { level: 1 })],
  ['LZ4', (bytes) => lz4.compress({ buffer: Buffer.alloc(bytes) })],
  ['ZSTD', zstdZeros],
])('%s expands a batch of 8 MB, and refuses one of 65', async (name, compressZeros) => {
  expect((await codecs[name].decompress(await compressZeros(8 * 2 ** 20))).length).toBe(8 * 2 ** 20);
  await expect(codecs[name].decompress(await compressZeros(65 * 2 ** 20))).rejects.toThrow('over 64 MB');
});
