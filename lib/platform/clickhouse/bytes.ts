/** Concatenates bytes into memory that can be reused. */
import { Readable } from 'node:stream';
import { sumBy } from 'es-toolkit';

/** Like `Buffer.concat`, but into memory that the caller provides and can reuse. */
export function concatInto<Bytes extends Uint8Array>(pieces: Uint8Array[], allocate: (size: number) => Bytes): Bytes {
  const bytes = allocate(sumBy(pieces, ({ length }) => length));
  let offset = 0;
  for (const piece of pieces) {
    bytes.set(piece, offset);
    offset += piece.length;
  }
  return bytes;
}

export type ChunkGatherer = (chunks: AsyncIterable<Uint8Array>) => Promise<Uint8Array>;

export const gatherChunks: ChunkGatherer = async (chunks) => Buffer.concat(await Readable.from(chunks).toArray());

/** The memory gets spare room when it grows, so that it seldom has to. */
const GROWTH_FACTOR = 1.25;

/** Gathers into memory that threads share, which the next call overwrites. Each chunk can be freed as soon as it arrives. */
export function createSharedGatherer(): ChunkGatherer {
  let memory: Uint8Array = new Uint8Array(0);
  return async (chunks) => {
    let size = 0;
    for await (const chunk of chunks) {
      if (size + chunk.length > memory.length) {
        const larger = new Uint8Array(new SharedArrayBuffer(Math.ceil(GROWTH_FACTOR * (size + chunk.length))));
        larger.set(memory.subarray(0, size));
        memory = larger;
      }
      memory.set(chunk, size);
      size += chunk.length;
    }
    return memory.subarray(0, size);
  };
}
