/** Matrices in the kernels' own memory. All but those from `resident` last until their `scratch` returns. */
import { startKernels } from '../base/wasm.ts';

// biome-ignore format: a list of names
type KernelName =
  | 'allocate' | 'release' | 'clear' | 'product' | 'addTransposedProduct' | 'transpose' | 'copyBlock' | 'addBlock'
  | 'activate' | 'activateBackward' | 'addScaled' | 'multiply' | 'sum' | 'crossEntropy' | 'adam'
  | `${'embed' | 'attend' | 'gru' | 'satisfaction'}${'' | 'Backward'}`;

export const kernels = startKernels<KernelName>('kernels');

export interface Matrix {
  address: number;
  rows: number;
  columns: number;
  /** How many of its last columns depend on a weight that is being trained. */
  learning: number;
  /** The loss's gradient in those columns, as far as it has been gathered. It has the whole matrix's shape. */
  slopes: Matrix | undefined;
}

let floats = new Float32Array(kernels.memory.buffer);
const temporary: number[] = [];
const collected = new FinalizationRegistry(kernels.release);

/** Growing the memory detaches the old view. */
function heap(): Float32Array<ArrayBuffer> {
  if (floats.length === 0) floats = new Float32Array(kernels.memory.buffer);
  return floats;
}

export const sizeOf = ({ rows, columns }: Pick<Matrix, 'rows' | 'columns'>): number => rows * columns;

/** The address of the float that is `offset` floats into the matrix. */
export const at = (matrix: Matrix, offset: number): number => matrix.address + 4 * offset;

export function blank(rows: number, columns: number): Matrix {
  const address = kernels.allocate(rows * columns);
  temporary.push(address);
  return { address, rows, columns, learning: 0, slopes: undefined };
}

export function zeros(rows: number, columns: number): Matrix {
  const matrix = blank(rows, columns);
  kernels.clear(matrix.address, rows * columns);
  return matrix;
}

export function upload(values: Float32Array, columns: number): Matrix {
  const matrix = blank(values.length / columns, columns);
  heap().set(values, matrix.address >>> 2);
  return matrix;
}

export function uploadIntegers(values: Int32Array): Matrix {
  const matrix = blank(values.length, 1);
  new Int32Array(heap().buffer, matrix.address, values.length).set(values);
  return matrix;
}

/** A matrix that lasts until it is garbage. */
export function resident(values: Float32Array, columns: number): Matrix {
  const matrix = upload(values, columns);
  collected.register(matrix, temporary.pop() as number);
  return matrix;
}

/** The matrix's own floats, valid until the next allocation. */
export function view(matrix: Matrix): Float32Array {
  return heap().subarray(matrix.address >>> 2, (matrix.address >>> 2) + sizeOf(matrix));
}

export const download = (matrix: Matrix): Float32Array => view(matrix).slice();

/** Runs synchronous work, then frees every matrix that it made. */
export function scratch<Result>(work: () => Result): Result {
  const mark = temporary.length;
  try {
    return work();
  } finally {
    while (temporary.length > mark) kernels.release(temporary.pop() as number);
  }
}
