/** Concatenates bytes without allocating. */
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
