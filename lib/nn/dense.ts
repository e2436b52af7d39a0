/** The dense layer on our kernels. It takes its input block by block, each with its own rows of the weights. */
import { gradBuffer, record } from './autograd.ts';
import { addBlockTo, type Block, collectBlock, forEachBlock, getBlocks } from './block-matrix.ts';
import { addressAt, empty, kernels, type Matrix, zeros } from './memory.ts';

export function transposeRows(x: Matrix, firstRow: number, rows: number): Matrix {
  const out = empty(x.columns, rows);
  kernels.transpose(out.address, addressAt(x, firstRow * x.columns), x.columns, rows, x.columns);
  return out;
}

/** `out = start + left · right`. `start` is `out`, or one row for all of out's rows. */
// biome-ignore format: one matrix a line
function multiply(out: Matrix, start: number, left: Matrix, right: number): void {
  kernels.product(
    out.address, out.columns,
    start, start === out.address ? out.columns : 0,
    left.address, left.columns, 1,
    right, out.columns,
    out.rows, left.columns, out.columns,
  );
}

/** Whether the block's values have a row for each of the matrix's rows, in order. */
const isFull = ({ values, rowIds }: Block, x: Matrix): boolean => rowIds === undefined && values.rows === x.rows;

export function dense(x: Matrix, weights: Matrix): Matrix {
  const { columns } = weights;
  if (weights.rows !== x.columns + 1) throw new Error(`${x.columns} inputs for weights of ${weights.rows} rows`);
  const biasOffset = x.columns * columns;
  // The first block's product starts from the bias, and so has to write every row.
  const blocks = isFull(getBlocks(x)[0], x) ? getBlocks(x) : [{ values: x }];
  const out = empty(x.rows, columns);
  forEachBlock(blocks, (block, firstRow) => {
    const { values, rowIds } = block;
    const target = isFull(block, x) ? out : zeros(values.rows, columns);
    const start = firstRow === 0 ? addressAt(weights, biasOffset) : target.address;
    multiply(target, start, values, addressAt(weights, firstRow * columns));
    if (target !== out) addBlockTo(out, 0, { values: target, rowIds });
  });

  return record(out, [x, weights], (outGrad) => {
    if (weights.requiresGrad) {
      kernels.addBlock(
        addressAt(gradBuffer(weights), biasOffset),
        columns,
        outGrad.address,
        columns,
        1,
        columns,
        x.rows,
      );
    }
    forEachBlock(blocks, (block, firstRow) => {
      const { values, rowIds } = block;
      const grad = isFull(block, x) ? outGrad : zeros(values.rows, columns);
      if (grad !== outGrad) collectBlock({ values: grad, rowIds }, outGrad, 0);
      // The weights' gradient is valuesᵀ · grad, and that of the values is grad · weightsᵀ.
      if (weights.requiresGrad) {
        // biome-ignore format: one matrix a line
        kernels.addTransposedProduct(
          addressAt(gradBuffer(weights), firstRow * columns), columns,
          values.address, values.columns,
          grad.address, columns,
          values.columns, values.rows, columns,
        );
      }
      if (values.requiresGrad) {
        const valuesGrad = gradBuffer(values);
        multiply(valuesGrad, valuesGrad.address, grad, transposeRows(weights, firstRow, values.columns).address);
      }
    });
  });
}
