/** Seeded random numbers, so that every result can be reproduced. */

/** Generates uniform numbers in [0, 1). d3-random's distributions take one as their source. */
export type Random = () => number;

/** The customary starting value for combining hashes. */
const GOLDEN_RATIO_BITS = 0x9e3779b9;

/** MurmurHash3's finalizer, in which every input bit affects every output bit. */
function mixBits(value: number): number {
  const once = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return (twice ^ (twice >>> 16)) >>> 0;
}

/** A counter-based generator that depends only on its keys. Unlike in d3's LCG, close keys give unrelated streams. */
export function seededRandom(...keys: number[]): Random {
  const key = keys.reduce((mixed, next) => mixBits(mixed + mixBits(next + 1)), GOLDEN_RATIO_BITS);
  let counter = 0;
  return () => mixBits(mixBits(++counter) ^ key) / 2 ** 32;
}

/** Shuffles a list in place, by the Fisher-Yates method. */
export function shuffle<List extends { length: number; [index: number]: unknown }>(list: List, random: Random): List {
  for (let last = list.length - 1; last > 0; last--) {
    const other = Math.floor(random() * (last + 1));
    [list[last], list[other]] = [list[other], list[last]];
  }
  return list;
}
