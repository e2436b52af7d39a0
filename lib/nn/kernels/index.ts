/**
 * The WebAssembly SIMD kernels, in AssemblyScript.
 *
 * A matrix is the address of its 32-bit floats, row after row. A stride is the distance between rows, in floats:
 *
 *     address ─► ┌───── columns ─────┬╌╌╌╌╌┐
 *                │ row 0             │     ╎   A stride wider than the columns makes a view of a wider matrix,
 *                │ row 1             │     ╎   and a stride of 0 repeats one row.
 *                └───────────── stride ────┘
 *
 * The days of a window are consecutive rows. Every allocation has a spare vector of four floats at its end, so a
 * kernel that runs over a whole matrix needs no scalar tail.
 */
export { adam } from './adam';
export { attend, attendBackward, sortBags } from './attention';
export { addBlock, addRepeated, gatherRows, scatterRows } from './blocks';
export { activate, activateBackward, addScaled, crossEntropy, multiply, sum } from './elementwise';
export { embed, embedBackward, locateEntries } from './embedding';
export { gru, gruBackward } from './gru';
export { addTransposedProduct, product, transpose } from './matrix';
export { satisfaction, satisfactionBackward } from './satisfaction';

export function allocate(floats: i32): usize {
  return heap.alloc((floats + 4) << 2);
}

export function release(address: usize): void {
  heap.free(address);
}

export function clear(address: usize, floats: i32): void {
  memory.fill(address, 0, floats << 2);
}
