/** Uniform numbers in [0, 1). d3-random's distributions take one as their source. */
export type Random = () => number;

/** The last step of MurmurHash3: every input bit moves every output bit. */
function scramble(value: number): number {
  const once = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return (twice ^ (twice >>> 16)) >>> 0;
}

/** A stream that depends only on its keys. Neighbouring keys give unrelated streams, which d3's own LCG does not. */
export function seeded(...keys: number[]): Random {
  const key = keys.reduce((mixed, next) => scramble(mixed + scramble(next + 1)), 0x9e3779b9);
  let counter = 0;
  return () => scramble(scramble(++counter) ^ key) / 2 ** 32;
}

/** Fisher-Yates, in place. */
export function shuffle<List extends { length: number; [index: number]: unknown }>(list: List, random: Random): List {
  for (let last = list.length - 1; last > 0; last--) {
    const other = Math.floor(random() * (last + 1));
    [list[last], list[other]] = [list[other], list[last]];
  }
  return list;
}
