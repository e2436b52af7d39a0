/** Short names for reading, writing and combining four floats at once. Offsets are in floats. */

export function at(address: usize, offset: i32): usize {
  return address + (offset << 2);
}

export function read(address: usize, offset: i32): v128 {
  return v128.load(at(address, offset));
}

export function write(address: usize, offset: i32, value: v128): void {
  v128.store(at(address, offset), value);
}

export function readInteger(address: usize, offset: i32): i32 {
  return load<i32>(at(address, offset));
}

export function writeInteger(address: usize, offset: i32, value: i32): void {
  store<i32>(at(address, offset), value);
}

export function add(left: v128, right: v128): v128 {
  return f32x4.add(left, right);
}

export function sub(left: v128, right: v128): v128 {
  return f32x4.sub(left, right);
}

export function mul(left: v128, right: v128): v128 {
  return f32x4.mul(left, right);
}

export function splat(value: f32): v128 {
  return f32x4.splat(value);
}

export function accumulate(address: usize, offset: i32, value: v128): void {
  write(address, offset, add(read(address, offset), value));
}

/** Broadcasts one lane to all four. */
function lane(value: v128, index: i32): v128 {
  if (index === 0) return v128.shuffle<f32>(value, value, 0, 0, 0, 0);
  if (index === 1) return v128.shuffle<f32>(value, value, 1, 1, 1, 1);
  if (index === 2) return v128.shuffle<f32>(value, value, 2, 2, 2, 2);
  return v128.shuffle<f32>(value, value, 3, 3, 3, 3);
}

/** A mask that is set in the first `count` lanes. */
export function firstLanes(count: i32): v128 {
  return i32x4.lt_s(i32x4(0, 1, 2, 3), i32x4.splat(count));
}

/** Sums the lanes, and broadcasts the sum to all four. */
export function sumLanes(value: v128): v128 {
  const pairs = add(value, v128.shuffle<f32>(value, value, 2, 3, 0, 1));
  return add(pairs, v128.shuffle<f32>(pairs, pairs, 1, 0, 3, 2));
}

/** `value · block`, where a block is 4 × 4 floats, row after row. */
export function mulBlock(value: v128, block: usize): v128 {
  return add(
    add(mul(lane(value, 0), v128.load(block)), mul(lane(value, 1), v128.load(block, 16))),
    add(mul(lane(value, 2), v128.load(block, 32)), mul(lane(value, 3), v128.load(block, 48))),
  );
}

function sumPairs(left: v128, right: v128): v128 {
  return add(v128.shuffle<f32>(left, right, 0, 2, 4, 6), v128.shuffle<f32>(left, right, 1, 3, 5, 7));
}

/** `value · blockᵀ` */
export function mulBlockTransposed(value: v128, block: usize): v128 {
  return sumPairs(
    sumPairs(mul(value, v128.load(block)), mul(value, v128.load(block, 16))),
    sumPairs(mul(value, v128.load(block, 32)), mul(value, v128.load(block, 48))),
  );
}

/** `block += leftᵀ · right` */
export function addOuter(block: usize, left: v128, right: v128): void {
  accumulate(block, 0, mul(lane(left, 0), right));
  accumulate(block, 4, mul(lane(left, 1), right));
  accumulate(block, 8, mul(lane(left, 2), right));
  accumulate(block, 12, mul(lane(left, 3), right));
}

/** The dot product of two rows, whose length `count` is a multiple of four. */
export function dot(left: usize, right: usize, count: i32): f32 {
  let sums = splat(0);
  for (let index = 0; index < count; index += 4) sums = add(sums, mul(read(left, index), read(right, index)));
  return f32x4.extract_lane(sumLanes(sums), 0);
}
