/**
 * Allocates matrices in the WebAssembly kernels' memory. A matrix is freed when the enclosing `withScratchMemory`
 * returns, unless it came from `persistent`.
 */
import { instantiateKernels } from '../base/wasm.ts';

// biome-ignore format: a list of names
type KernelName =
  | 'allocate' | 'release' | 'clear' | 'product' | 'addTransposedProduct' | 'transpose' | 'sortBags'
  | 'addBlock' | 'addRepeated' | 'gatherRows' | 'scatterRows' | 'locateEntries'
  | 'activate' | 'activateBackward' | 'addScaled' | 'multiply' | 'sum' | 'crossEntropy' | 'adam'
  | `${'embed' | 'attend' | 'gru' | 'satisfaction'}${'' | 'Backward'}`;

export const kernels = instantiateKernels<KernelName>('kernels');

export interface Matrix {
  address: number;
  rows: number;
  columns: number;
  /** Whether it depends on a weight that is being trained. */
  requiresGrad: boolean;
  /** The gradient of the loss that has accumulated so far. */
  grad: Matrix | undefined;
}

let floats = new Float32Array(kernels.memory.buffer);
let integers = new Int32Array(kernels.memory.buffer);
const scratchAddresses: number[] = [];
const finalizer = new FinalizationRegistry(kernels.release);

/** Returns the whole memory as floats. The view is renewed when the memory has grown, which detaches the old one. */
function heap(): Float32Array<ArrayBuffer> {
  if (floats.length === 0) floats = new Float32Array(kernels.memory.buffer);
  return floats;
}

function integerHeap(): Int32Array<ArrayBuffer> {
  if (integers.length === 0) integers = new Int32Array(kernels.memory.buffer);
  return integers;
}

export const elementCount = ({ rows, columns }: Pick<Matrix, 'rows' | 'columns'>): number => rows * columns;

/** The address of the float that is `offset` floats into the matrix. */
export const addressAt = (matrix: Matrix, offset: number): number =>
  matrix.address + Float32Array.BYTES_PER_ELEMENT * offset;

/** Allocates a matrix without clearing it. */
export function empty(rows: number, columns: number): Matrix {
  const address = kernels.allocate(rows * columns);
  scratchAddresses.push(address);
  return { address, rows, columns, requiresGrad: false, grad: undefined };
}

export function zeros(rows: number, columns: number): Matrix {
  const matrix = empty(rows, columns);
  kernels.clear(matrix.address, rows * columns);
  return matrix;
}

/** Copies values into the kernels' memory. */
export function upload(values: Float32Array, columns: number): Matrix {
  const matrix = empty(values.length / columns, columns);
  heap().set(values, matrix.address >>> 2);
  return matrix;
}

export function uploadIntegers(values: Int32Array): Matrix {
  const matrix = empty(values.length, 1);
  integerHeap().set(values, matrix.address >>> 2);
  return matrix;
}

export const readInteger = (address: number, index: number): number => integerHeap()[(address >>> 2) + index];

/** Creates a matrix, such as a weight, that lives until it is garbage-collected. */
export function persistent(values: Float32Array, columns: number): Matrix {
  const matrix = upload(values, columns);
  finalizer.register(matrix, scratchAddresses.pop() as number);
  return matrix;
}

/** Returns the matrix's floats without copying them. The view is valid only until the next allocation. */
export function view(matrix: Matrix): Float32Array {
  const first = matrix.address >>> 2;
  return heap().subarray(first, first + elementCount(matrix));
}

export const download = (matrix: Matrix): Float32Array => view(matrix).slice();

/** Runs synchronous work, then frees every matrix that it made. */
export function withScratchMemory<Result>(work: () => Result): Result {
  const mark = scratchAddresses.length;
  try {
    return work();
  } finally {
    while (scratchAddresses.length > mark) kernels.release(scratchAddresses.pop() as number);
  }
}
