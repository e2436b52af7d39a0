/**
 * A matrix that is kept as the blocks of columns that it was joined from. A dense layer multiplies them one by one, so
 * it copies nothing, skips rows of zeros, and computes no gradient for plain data.
 */
import { sumBy, takeWhile } from 'es-toolkit';
import { gradBuffer, record } from './autograd.ts';
import { addressAt, kernels, type Matrix, zeros } from './memory.ts';

/**
 * With `rowIds`, which is the address of a list of integers, `values` holds those rows and the others are zeros.
 * Without, each row of `values` is repeated until it fills the matrix.
 */
export interface Block {
  values: Matrix;
  rowIds?: number;
}

/** Adds a block to the columns of `out` that begin at `column`. */
export function addBlockTo(out: Matrix, column: number, { values, rowIds }: Block): void {
  const { address, rows, columns } = values;
  const to = addressAt(out, column);
  if (rowIds === undefined) kernels.addRepeated(to, out.columns, address, columns, rows, columns, out.rows / rows);
  else kernels.scatterRows(to, out.columns, address, columns, rowIds, rows, columns, 1);
}

/** The backward pass of `addBlockTo`. It adds the columns of `grad` that begin at `column` to a block's values. */
export function collectBlock({ values, rowIds }: Block, grad: Matrix, column: number): void {
  const { address, rows, columns } = values;
  const from = addressAt(grad, column);
  if (rowIds === undefined) kernels.addBlock(address, columns, from, grad.columns, rows, columns, grad.rows / rows);
  else kernels.gatherRows(address, columns, from, grad.columns, rowIds, rows, columns, 1);
}

/** Calls `visit` with each block and its first column. */
export function forEachBlock(blocks: Block[], visit: (block: Block, column: number) => void): void {
  let column = 0;
  for (const block of blocks) {
    visit(block, column);
    column += block.values.columns;
  }
}

class BlockMatrix implements Matrix {
  readonly blocks: Block[];
  readonly rows: number;
  readonly columns: number;
  requiresGrad = false;
  grad: Matrix | undefined;
  private whole: Matrix | undefined;

  constructor(blocks: Block[], rows: number) {
    this.blocks = blocks;
    this.rows = rows;
    this.columns = sumBy(blocks, ({ values }) => values.columns);
  }

  /** The blocks are copied together only when an op asks for the matrix as a whole. */
  get address(): number {
    if (this.whole) return this.whole.address;
    const whole = zeros(this.rows, this.columns);
    forEachBlock(this.blocks, (block, column) => addBlockTo(whole, column, block));
    this.whole = whole;
    return whole.address;
  }
}

export const getBlocks = (x: Matrix): Block[] => (x instanceof BlockMatrix ? x.blocks : [{ values: x }]);

export function joinBlocks(blocks: Block[], rows: number): Matrix {
  const parts = blocks.map(({ values }) => values);
  return record(new BlockMatrix(blocks, rows), parts, (grad) =>
    forEachBlock(blocks, ({ values, rowIds }, column) => {
      if (values.requiresGrad) collectBlock({ values: gradBuffer(values), rowIds }, grad, column);
    }),
  );
}

/** Copies the first `count` of the listed rows into a matrix of their own. */
export function gatherRows(x: Matrix, rowIds: number, count: number): Matrix {
  const blocks = getBlocks(x).some((block) => block.rowIds !== undefined) ? [{ values: x }] : getBlocks(x);
  const out = zeros(count, x.columns);
  forEachBlock(blocks, ({ values: { address, rows, columns } }, column) =>
    kernels.gatherRows(addressAt(out, column), x.columns, address, columns, rowIds, count, columns, x.rows / rows),
  );
  return record(out, [x], (grad) =>
    forEachBlock(blocks, ({ values }, column) => {
      if (!values.requiresGrad) return;
      const { address, rows, columns } = gradBuffer(values);
      kernels.scatterRows(address, columns, addressAt(grad, column), x.columns, rowIds, count, columns, x.rows / rows);
    }),
  );
}

/** The number of columns before the first block that requires a gradient. */
export function countDataColumns(x: Matrix): number {
  const leading = takeWhile(getBlocks(x), ({ values }) => !values.requiresGrad);
  return sumBy(leading, ({ values }) => values.columns);
}
