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

export function add(left: v128, right: v128): v128 {
  return f32x4.add(left, right);
}

export function subtract(left: v128, right: v128): v128 {
  return f32x4.sub(left, right);
}

export function times(left: v128, right: v128): v128 {
  return f32x4.mul(left, right);
}

export function all(value: f32): v128 {
  return f32x4.splat(value);
}

export function accumulate(address: usize, offset: i32, value: v128): void {
  write(address, offset, add(read(address, offset), value));
}

export function total(value: v128): f32 {
  const pairs = add(value, v128.shuffle<f32>(value, value, 2, 3, 0, 1));
  return f32x4.extract_lane(pairs, 0) + f32x4.extract_lane(pairs, 1);
}

/** `out += scale · source`, over any number of floats. */
export function addRow(out: usize, source: usize, scale: f32, count: i32): void {
  let index = 0;
  for (; index + 4 <= count; index += 4) accumulate(out, index, times(all(scale), read(source, index)));
  for (; index < count; index++) {
    store<f32>(at(out, index), load<f32>(at(out, index)) + scale * load<f32>(at(source, index)));
  }
}

/** `count` is a multiple of four. */
export function dot(left: usize, right: usize, count: i32): f32 {
  let sums = all(0);
  for (let index = 0; index < count; index += 4) sums = add(sums, times(read(left, index), read(right, index)));
  return total(sums);
}

/** Lambert's continued fraction to nine terms, which is within 1e-5 up to where it reaches ±1. */
export function tanh(value: v128): v128 {
  const x = f32x4.pmin(f32x4.pmax(value, all(-6.29)), all(6.29));
  const square = times(x, x);
  let above = add(square, all(990));
  above = add(times(above, square), all(135135));
  above = add(times(above, square), all(4729725));
  above = add(times(above, square), all(34459425));
  let below = add(times(all(45), square), all(13860));
  below = add(times(below, square), all(945945));
  below = add(times(below, square), all(16216200));
  below = add(times(below, square), all(34459425));
  return f32x4.div(times(x, above), below);
}

export function sigmoid(value: v128): v128 {
  return add(all(0.5), times(all(0.5), tanh(times(all(0.5), value))));
}

/** The slopes of tanh and of the sigmoid, from their outputs. */
export function tanhSlope(output: v128): v128 {
  return subtract(all(1), times(output, output));
}

export function sigmoidSlope(output: v128): v128 {
  return times(output, subtract(all(1), output));
}
