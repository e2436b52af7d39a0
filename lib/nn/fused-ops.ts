/**
 * The ops on our WebAssembly kernels. Each one computes its output, and records its backward function for autograd.ts.
 * They allocate matrices, so call them inside `withScratchMemory`.
 */
import { accumulateGrad, gradBuffer, record } from './autograd.ts';
import { countDataColumns, gatherRows, getBlocks, joinBlocks } from './block-matrix.ts';
import { dense, transposeRows } from './dense.ts';
import {
  addressAt,
  elementCount,
  empty,
  kernels,
  type Matrix,
  readInteger,
  upload,
  uploadIntegers,
  view,
  zeros,
} from './memory.ts';
import { ACTION_WIDTH, ACTIVATIONS, type Bags, MAX_ACTIONS, type Ops } from './ops.ts';

/** A GRU takes this many windows through all of their days at a time, so that they stay in the processor's cache. */
const GRU_BAND = 32;

const emptyLike = (x: Matrix): Matrix => empty(x.rows, x.columns);

/** Returns the addresses of the starts and of the entries. */
function uploadBags(bags: Bags, table: Matrix): number[] {
  const entries = upload(bags.entries, 2);
  kernels.locateEntries(entries.address, entries.rows, table.columns);
  return [uploadIntegers(bags.starts).address, entries.address];
}

function withColumns(x: Matrix, columns: number): Matrix {
  return { address: x.address, rows: elementCount(x) / columns, columns, requiresGrad: false, grad: undefined };
}

function weightedSum(left: Matrix, leftScale: number, right: Matrix, rightScale: number): Matrix {
  const out = emptyLike(left);
  kernels.addScaled(out.address, left.address, leftScale, right.address, rightScale, elementCount(out));
  return out;
}

function multiplyElements(left: Matrix, right: Matrix): Matrix {
  const out = emptyLike(left);
  kernels.multiply(out.address, left.address, right.address, elementCount(out));
  return out;
}

const broadcastRows = (x: Matrix, rows: number): Matrix => (x.rows === rows ? x : joinBlocks([{ values: x }], rows));

// biome-ignore format: a kernel's arguments are grouped by matrix, as in its declaration
export const fusedOps: Ops<Matrix> = {
  input: upload,

  dense,

  activate(x, activation) {
    const out = emptyLike(x);
    const kind = ACTIVATIONS.indexOf(activation);
    kernels.activate(out.address, x.address, elementCount(x), kind);
    return record(out, [x], (grad) => {
      kernels.activateBackward(grad.address, out.address, elementCount(x), kind);
      accumulateGrad(x, grad);
    });
  },

  add(left, addend, scale = 1) {
    const right = broadcastRows(addend, left.rows);
    return record(weightedSum(left, 1, right, scale), [left, right], (grad) => {
      if (right.requiresGrad) accumulateGrad(right, weightedSum(grad, scale, grad, 0));
      if (left.requiresGrad) accumulateGrad(left, grad);
    });
  },

  multiply(left, factor) {
    const right = broadcastRows(factor, left.rows);
    return record(multiplyElements(left, right), [left, right], (grad) => {
      if (left.requiresGrad) accumulateGrad(left, multiplyElements(grad, right));
      if (right.requiresGrad) accumulateGrad(right, multiplyElements(grad, left));
    });
  },

  concat(...parts) {
    const rows = Math.max(...parts.map((part) => part.rows));
    const blocks = [];
    for (const part of parts) blocks.push(...(part.rows === rows ? getBlocks(part) : [{ values: part }]));
    return joinBlocks(blocks, rows);
  },

  slice(x, first, columns) {
    const out = zeros(x.rows, columns);
    kernels.addBlock(out.address, columns, addressAt(x, first), x.columns, x.rows, columns, 1);
    return record(out, [x], (grad) =>
      kernels.addBlock(addressAt(gradBuffer(x), first), x.columns, grad.address, columns, x.rows, columns, 1),
    );
  },

  reshape: (x, columns) =>
    record(withColumns(x, columns), [x], (grad) => accumulateGrad(x, withColumns(grad, x.columns))),

  embed(table, bags) {
    const [starts, entries] = uploadBags(bags, table);
    const out = empty(bags.starts.length - 1, table.columns);
    kernels.embed(out.address, table.address, starts, entries, out.rows, out.columns);
    return record(out, [table], (grad) =>
      kernels.embedBackward(gradBuffer(table).address, grad.address, starts, entries, out.rows, out.columns),
    );
  },

  attend(context, queryWeights, table, bags) {
    const [starts, entries] = uploadBags(bags, table);
    const rowIds = empty(context.rows, 1).address;
    const largerThan = empty(MAX_ACTIONS + 1, 1).address;
    kernels.sortBags(rowIds, largerThan, empty(context.rows, 1).address, starts, context.rows);
    // Only the bags of several actions need their context, and only those that have any get a row of output.
    const contexts = gatherRows(context, rowIds, readInteger(largerThan, 1));
    const out = empty(readInteger(largerThan, 0), ACTION_WIDTH);
    const queries = empty(contexts.rows, queryWeights.columns);
    const attention = empty(contexts.rows, MAX_ACTIONS * MAX_ACTIONS).address;
    const operands = [contexts.address, table.address, starts, entries, rowIds, largerThan, context.columns];
    kernels.attend(out.address, queries.address, attention, queryWeights.address, ...operands);
    record(out, [contexts, queryWeights, table], (grad) => {
      const dataColumns = countDataColumns(context);
      const transposed = transposeRows(queryWeights, dataColumns, context.columns - dataColumns);
      kernels.attendBackward(
        gradBuffer(queries).address, gradBuffer(queryWeights).address, gradBuffer(table).address,
        gradBuffer(contexts).address,
        grad.address, queries.address, attention, transposed.address, transposed.columns, ...operands,
      );
    });
    return joinBlocks([{ values: out, rowIds }], context.rows);
  },

  gru(inputs, recurrent, days) {
    const size = recurrent.rows;
    const width = recurrent.columns / 3;
    const states = empty(inputs.rows, width);
    const gates = emptyLike(inputs);
    /** A direction's columns begin at `first`, and its states in this band at `offset`. */
    function forEachBandAndDirection(run: (offset: number, first: number, windows: number) => void): void {
      for (let row = 0; row < inputs.rows; row += GRU_BAND * days) {
        const windows = Math.min(GRU_BAND, (inputs.rows - row) / days);
        for (let first = 0; first < width; first += size) run(row * width + first, first, windows);
      }
    }
    forEachBandAndDirection((offset, first, windows) =>
      kernels.gru(
        addressAt(states, offset), addressAt(gates, 3 * offset),
        addressAt(inputs, 3 * offset), addressAt(recurrent, 3 * first),
        windows, days, size, width, first / size,
      ),
    );
    return record(states, [inputs, recurrent], (grad) => {
      const transposed = transposeRows(recurrent, 0, size);
      forEachBandAndDirection((offset, first, windows) =>
        kernels.gruBackward(
          addressAt(gates, 3 * offset), addressAt(gradBuffer(recurrent), 3 * first), addressAt(grad, offset),
          addressAt(states, offset), addressAt(transposed, 3 * first * size),
          windows, days, size, width, first / size,
        ),
      );
      // The kernel has overwritten the gates with the inputs' gradient.
      accumulateGrad(inputs, gates);
    });
  },

  finalStates(states, days, size) {
    const stride = days * states.columns;
    // The forward direction ends on the last day, and the backward one on the first.
    const ends = states.columns === size ? [stride - size] : [stride - states.columns, size];
    const out = zeros(states.rows / days, size);
    for (const end of ends) kernels.addBlock(out.address, size, addressAt(states, end), stride, out.rows, size, 1);
    return record(out, [states], (grad) => {
      for (const end of ends) {
        kernels.addBlock(addressAt(gradBuffer(states), end), stride, grad.address, size, out.rows, size, 1);
      }
    });
  },

  satisfaction(intent, days, dayWeights) {
    const sizes = [intent.rows, days.rows / intent.rows, intent.columns, days.columns];
    const out = empty(intent.rows, 1);
    const dayDerivatives = empty(days.rows, 1).address;
    kernels.satisfaction(out.address, dayDerivatives, intent.address, days.address, dayWeights.address, ...sizes);
    return record(out, [intent], (grad) => {
      const inputGrad = zeros(intent.rows, intent.columns);
      kernels.satisfactionBackward(inputGrad.address, grad.address, dayDerivatives, days.address, ...sizes);
      accumulateGrad(intent, inputGrad);
    });
  },

  crossEntropy(logits, targets) {
    const losses = emptyLike(logits);
    const derivatives = emptyLike(logits);
    kernels.crossEntropy(losses.address, derivatives.address, logits.address, targets.address, elementCount(logits));
    return record(losses, [logits], (grad) => accumulateGrad(logits, multiplyElements(grad, derivatives)));
  },

  mean(x) {
    const out = empty(1, 1);
    view(out)[0] = kernels.sum(x.address, elementCount(x)) / elementCount(x);
    return record(out, [x], (grad) => {
      const inputGrad = emptyLike(x);
      view(inputGrad).fill(view(grad)[0] / elementCount(x));
      accumulateGrad(x, inputGrad);
    });
  },
};
