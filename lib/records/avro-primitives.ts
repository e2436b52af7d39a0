/**
 * Faster subclasses of avsc's string and double, which together were two thirds of its decoding time. They override
 * `_read`, which avsc does not document, so test/records/avro.test.ts holds them equal to the types that they replace.
 */
import avro from 'avsc';

/** avsc's cursor. It refuses a message as truncated if `pos` ends up past the end of `buf`. */
interface Tap {
  buf: Buffer;
  pos: number;
  readLong(): number;
}

let viewedBytes: Buffer | undefined;
let view: DataView;

function viewMessage({ buf }: Tap): DataView {
  if (buf !== viewedBytes) {
    viewedBytes = buf;
    view = new DataView(buf.buffer, buf.byteOffset, buf.length);
  }
  return view;
}

/** Buffer's `readDoubleLE` assembles a number byte by byte, and a DataView loads it at once. */
export class FastDoubleType extends avro.types.DoubleType {
  _read(tap: Tap): number {
    tap.pos += 8;
    return tap.pos <= tap.buf.length ? viewMessage(tap).getFloat64(tap.pos - 8, true) : 0;
  }
}

const SLOT_BITS = 14;
const WORDS_PER_SLOT = 16;
const MAX_INTERNED_BYTES = 4 * WORDS_PER_SLOT;
/** The multiplier of Fibonacci hashing, which leaves the best bits at the top. */
const GOLDEN_RATIO = 0x9e3779b1;

/** A direct-mapped cache, in which a text takes the place of whichever had its slot. Bytes are compared four at a time. */
const cachedTexts: string[] = new Array(2 ** SLOT_BITS).fill('');
const cachedSizes = new Uint8Array(cachedTexts.length);
const cachedWords = new Int32Array(WORDS_PER_SLOT * cachedTexts.length);

function internText(tap: Tap, start: number, end: number): string {
  const size = end - start;
  if (size === 0 || size > MAX_INTERNED_BYTES || end < 4) return tap.buf.toString('utf8', start, end);
  const bytes = viewMessage(tap);
  // The last word has one to four bytes. It is read back from the end, and the bytes before it are shifted out.
  const last = (size - 1) >> 2;
  const lastWord = bytes.getInt32(end - 4, true) >> (8 * (-size & 3));
  let hash = Math.imul(lastWord, GOLDEN_RATIO);
  for (let word = 0; word < last; word++) hash = Math.imul(hash ^ bytes.getInt32(start + 4 * word), GOLDEN_RATIO);

  const slot = hash >>> (32 - SLOT_BITS);
  const first = slot * WORDS_PER_SLOT;
  let difference = (cachedSizes[slot] ^ size) | (cachedWords[first + last] ^ lastWord);
  for (let word = 0; word < last; word++) difference |= cachedWords[first + word] ^ bytes.getInt32(start + 4 * word);
  if (difference !== 0) {
    for (let word = 0; word < last; word++) cachedWords[first + word] = bytes.getInt32(start + 4 * word);
    cachedWords[first + last] = lastWord;
    cachedSizes[slot] = size;
    cachedTexts[slot] = tap.buf.toString('utf8', start, end);
  }
  return cachedTexts[slot];
}

/** Ids and names repeat from message to message, so a short text that was seen lately is not decoded again. */
export class InternedStringType extends avro.types.StringType {
  _read(tap: Tap): string {
    const size = tap.readLong();
    const start = tap.pos;
    tap.pos = size < 0 ? tap.buf.length + 1 : start + size;
    return tap.pos <= tap.buf.length ? internText(tap, start, tap.pos) : '';
  }
}
