/**
 * Scans the JSON of a list of candidates into the bytes that ../packed-candidates.ts describes, in AssemblyScript.
 * It knows only the usual: the schema's fields, with valid values of their own types, and short texts with no escapes.
 * At anything else it gives up. The JSON must end with a zero byte, and reads may run 16 bytes past any end.
 */

/** JavaScript settles the rare values: a number that needs careful rounding, and a text that may need trimming. */
declare function spelledNumber(from: usize, to: usize): f64;
declare function isCleanText(from: usize, to: usize): bool;

const TEXTS_AT = 48;
/** So that its length takes one byte. */
const LONGEST_TEXT: usize = 127;
/** So many digits, and the power of ten below them, are exact as doubles: their quotient is then rounded correctly. */
const EXACT_DIGITS: usize = 15;
const POWERS = memory.data<f64>([1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15]);
/** The four bytes of `null`. */
const NULL = 0x6c6c756e;
const GOLDEN: u64 = ((<u64>0x9e3779b9) << 32) | 0x7f4a7c15;

const QUOTE: u8 = 34;
const BACKSLASH: u8 = 92;
const SPACE: u8 = 32;
const ZERO: u8 = 48;

class Field {
  /** `"name":`, in 16 bytes at most. */
  key: v128 = i8x16.splat(0);
  keySize: i32 = 0;
  bit: i32 = 0;
  /** Of a number, among a candidate's bytes. A text's is negative. */
  offset: i32 = 0;
  minimum: f64 = 0;
  maximum: f64 = 0;
  /** Where its text lies in the JSON of the candidate at hand. */
  from: usize = 0;
  size: usize = 0;
}

const fields: Field[] = [];
const texts: Field[] = [];
let required = 0;
let at: usize = 0;

export function allocate(bytes: usize): usize {
  return heap.alloc(bytes + 32);
}

/** Texts are packed in the order in which they are added. */
export function addField(key: usize, keySize: i32, offset: i32, minimum: f64, maximum: f64, isRequired: bool): void {
  const bit = 1 << fields.length;
  const field: Field = { key: v128.load(key), keySize, bit, offset, minimum, maximum };
  fields.push(field);
  if (offset < 0) texts.push(field);
  if (isRequired) required |= bit;
}

function isAt(mark: string): bool {
  return load<u8>(at) === load<u8>(changetype<usize>(mark));
}

function skipSpace(): void {
  while (load<u8>(at) <= SPACE && (isAt(' ') || isAt('\n') || isAt('\r') || isAt('\t'))) at++;
}

function take(mark: string): bool {
  skipSpace();
  if (!isAt(mark)) return false;
  at++;
  return true;
}

/** How many of their first 16 bytes agree. */
function agreeing(left: v128, right: v128): i32 {
  return ctz(~i8x16.bitmask(i8x16.eq(left, right)));
}

/** The digits from here on, appended to those of `value`. */
function takeDigits(value: i64): i64 {
  let next = at;
  for (let digit = <u32>load<u8>(next) - ZERO; digit < 10; digit = <u32>load<u8>(++next) - ZERO) {
    value = 10 * value + digit;
  }
  at = next;
  return value;
}

/** NaN if there is none. */
function takeNumber(): f64 {
  const from = at;
  let digits = takeDigits(0);
  const whole = at - from;
  let decimals: usize = 0;
  if (isAt('.') && <u32>load<u8>(at + 1) - ZERO < 10) {
    at++;
    digits = takeDigits(digits);
    decimals = at - from - whole - 1;
  }
  const isPlain = (whole === 1 || (whole > 1 && load<u8>(from) !== ZERO)) && !isAt('e') && !isAt('E');
  if (isPlain && whole + decimals <= EXACT_DIGITS) return <f64>digits / load<f64>(POWERS + 8 * decimals);
  while (load<u8>(at) > SPACE && !isAt(',') && !isAt('}')) at++;
  return spelledNumber(from, at);
}

function takeText(field: Field): bool {
  if (!take('"')) return false;
  const from = at;
  let isAscii = true;
  for (let run = 16; run === 16; at += run) {
    const bytes = v128.load(at);
    const marks = v128.or(i8x16.eq(bytes, i8x16.splat(QUOTE)), i8x16.eq(bytes, i8x16.splat(BACKSLASH)));
    run = ctz(i8x16.bitmask(v128.or(marks, i8x16.lt_u(bytes, i8x16.splat(SPACE)))) | (1 << 16));
    if (ctz(i8x16.bitmask(bytes)) < run) isAscii = false;
  }
  field.from = from;
  field.size = at - from;
  if (load<u8>(at) !== QUOTE || at === from || at - from > LONGEST_TEXT) return false;
  const to = at++;
  return (isAscii && load<u8>(from) !== SPACE && load<u8>(to - 1) !== SPACE) || isCleanText(from, to);
}

/** Writes its numbers, and finds its texts. */
function takeCandidate(out: usize): bool {
  if (!take('{')) return false;
  for (let offset = 0; offset < TEXTS_AT; offset += 8) store<f64>(out + offset, NaN);
  for (let text = 0; text < texts.length; text++) unchecked(texts[text]).size = 0;
  let seen = 0;
  let next = 0;
  do {
    // The search for a key starts after the last one, so that the schema's order needs none.
    skipSpace();
    let field: Field;
    let tries = fields.length;
    do {
      if (tries-- === 0) return false;
      field = unchecked(fields[next]);
      if (++next === fields.length) next = 0;
    } while (agreeing(v128.load(at), field.key) < field.keySize);
    if (seen & field.bit) return false;
    seen |= field.bit;
    at += field.keySize;
    skipSpace();
    if (load<i32>(at) === NULL && !(required & field.bit)) at += 4;
    else if (field.offset >= 0) {
      const number = takeNumber();
      if (!(number >= field.minimum && number <= field.maximum)) return false;
      store<f64>(out + field.offset, number);
    } else if (!takeText(field)) return false;
  } while (take(','));
  return take('}') && (seen & required) === required;
}

/** Gives its end, after which come zeros. */
function packText(field: Field, out: usize): usize {
  store<u8>(out, field.size);
  for (let done: usize = 0; done < field.size; done += 16) v128.store(out + 1 + done, v128.load(field.from + done));
  v128.store(out + 1 + field.size, i8x16.splat(0));
  return out + 1 + field.size;
}

/** The first row that had the text just packed. Each place of the hash table holds a text's address, and that row. */
function firstLike(text: usize, row: i32, table: usize, mask: u32): i32 {
  const size = 1 + <i32>load<u8>(text);
  let hash: u64 = 0;
  for (let done = 0; done < size; done += 8) hash = (rotl(hash, 29) ^ load<u64>(text + done)) * GOLDEN;
  let place = <u32>(hash >> 48) & mask;
  for (let other = load<usize>(table + 8 * place); other; other = load<usize>(table + 8 * place)) {
    let same = 0;
    for (let run = 16; run === 16 && same < size; same += run) {
      run = agreeing(v128.load(text + same), v128.load(other + same));
    }
    if (same >= size) return load<i32>(table + 8 * place, 4);
    place = (place + 1) & mask;
  }
  store<usize>(table + 8 * place, text);
  store<i32>(table + 8 * place, row, 4);
  return row;
}

/**
 * Gives the number of candidates, or 0. For each, `index` gets where it ends in `out`, and the first row with its
 * category. `tables` is zeroed room for two hash tables of `places`, a power of two above the number of candidates.
 */
export function scan(json: usize, out: usize, index: usize, most: i32, tables: usize, places: u32): i32 {
  at = json;
  if (!take('[')) return 0;
  let count = 0;
  let end = out;
  do {
    if (count === most || !takeCandidate(end)) return 0;
    const unit = end + TEXTS_AT;
    end = packText(unchecked(texts[0]), unit);
    if (firstLike(unit, count, tables, places - 1) !== count) return 0;
    const category = packText(unchecked(texts[1]), end);
    end = packText(unchecked(texts[2]), category);
    store<usize>(index + 8 * count, end - out);
    store<i32>(index + 8 * count, firstLike(category, count, tables + 8 * places, places - 1), 4);
    count++;
  } while (take(','));
  return take(']') ? count : 0;
}

/** Where the last scan stopped. */
export function position(): usize {
  return at;
}
