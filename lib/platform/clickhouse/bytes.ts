import { sumOf } from '../../base/numbers.ts';

/** As `Buffer.concat`, but into room of the caller's, which can be used again. */
export function joined<Room extends Uint8Array>(pieces: Uint8Array[], roomFor: (size: number) => Room): Room {
  const bytes = roomFor(sumOf(pieces, ({ length }) => length));
  let at = 0;
  for (const piece of pieces) {
    bytes.set(piece, at);
    at += piece.length;
  }
  return bytes;
}
