/**
 * The ops on our WebAssembly kernels. Each one computes its output, and records its backward function for autograd.ts.
 * They allocate matrices, so call them inside `withScratchMemory`.
 */
import { sumBy } from 'es-toolkit';
import { accumulateGrad, gradBuffer, record, requiresGrad } from './autograd.ts';
import { addressAt, elementCount, empty, kernels, type Matrix, upload, uploadIntegers, view, zeros } from './memory.ts';
import { ACTION_WIDTH, ACTIVATIONS, type Bags, type Ops } from './ops.ts';

const emptyLike = (x: Matrix): Matrix => empty(x.rows, x.columns);
const firstGradColumn = (x: Matrix): number => x.columns - x.gradColumns;
const uploadBags = (bags: Bags): number[] => [uploadIntegers(bags.starts).address, upload(bags.entries, 2).address];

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

/** Joins the parts side by side. A part with fewer rows has each of its rows repeated. */
function concatColumns(parts: Matrix[], rows: number): Matrix {
  const columns = sumBy(parts, (part) => part.columns);
  const out = empty(rows, columns);
  let column = 0;
  for (const part of parts) {
    kernels.copyBlock(
      addressAt(out, column),
      out.columns,
      part.address,
      part.columns,
      part.rows,
      part.columns,
      rows / part.rows,
    );
    // Leading columns of plain data need no gradient, which saves most of the next layer's backward pass.
    if (requiresGrad(part)) out.gradColumns ||= out.columns - column - firstGradColumn(part);
    column += part.columns;
  }
  return record(out, parts, (grad) => {
    let end = 0;
    for (const part of parts) {
      end += part.columns;
      if (!requiresGrad(part)) continue;
      const to = addressAt(gradBuffer(part), firstGradColumn(part));
      const from = addressAt(grad, end - part.gradColumns);
      kernels.addBlock(to, part.columns, from, out.columns, part.rows, part.gradColumns, rows / part.rows);
    }
  });
}

const broadcastRows = (x: Matrix, rows: number): Matrix => (x.rows === rows ? x : concatColumns([x], rows));

// biome-ignore format: a kernel's arguments are grouped by matrix, as in its declaration
export const fusedOps: Ops<Matrix> = {
  input: upload,

  dense(x, weights) {
    const inputs = x.columns;
    const columns = weights.columns;
    const biasOffset = inputs * columns;
    if (weights.rows !== inputs + 1) throw new Error(`${inputs} inputs for weights of ${weights.rows} rows`);
    const out = empty(x.rows, columns);
    kernels.product(
      out.address, columns, addressAt(weights, biasOffset), 0,
      x.address, inputs, 1, weights.address, columns, x.rows, inputs, columns,
    );
    return record(out, [x, weights], (grad) => {
      if (requiresGrad(weights)) {
        // The weights' gradient is xᵀ · grad, and the bias's is the sum of grad's rows.
        const weightGrad = gradBuffer(weights);
        kernels.addTransposedProduct(
          weightGrad.address, columns,
          x.address, inputs, grad.address, columns, inputs, x.rows, columns,
        );
        kernels.addBlock(addressAt(weightGrad, biasOffset), columns, grad.address, columns, 1, columns, x.rows);
      }
      if (requiresGrad(x)) {
        // The input's gradient is grad · Wᵀ, in the columns that need one.
        const inputGrad = addressAt(gradBuffer(x), firstGradColumn(x));
        const transposed = empty(columns, x.gradColumns).address;
        const weightRows = addressAt(weights, firstGradColumn(x) * columns);
        kernels.transpose(transposed, weightRows, columns, x.gradColumns, columns);
        kernels.product(
          inputGrad, inputs, inputGrad, inputs,
          grad.address, columns, 1, transposed, x.gradColumns, x.rows, columns, x.gradColumns,
        );
      }
    });
  },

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
      if (requiresGrad(right)) accumulateGrad(right, weightedSum(grad, scale, grad, 0));
      if (requiresGrad(left)) accumulateGrad(left, grad);
    });
  },

  multiply(left, factor) {
    const right = broadcastRows(factor, left.rows);
    return record(multiplyElements(left, right), [left, right], (grad) => {
      if (requiresGrad(left)) accumulateGrad(left, multiplyElements(grad, right));
      if (requiresGrad(right)) accumulateGrad(right, multiplyElements(grad, left));
    });
  },

  concat: (...parts) => concatColumns(parts, parts.reduce((rows, part) => Math.max(rows, part.rows), 0)),

  slice(x, first, columns) {
    const out = empty(x.rows, columns);
    kernels.copyBlock(out.address, columns, addressAt(x, first), x.columns, x.rows, columns, 1);
    return record(out, [x], (grad) =>
      kernels.addBlock(addressAt(gradBuffer(x), first), x.columns, grad.address, columns, x.rows, columns, 1),
    );
  },

  reshape: (x, columns) =>
    record({ ...x, rows: elementCount(x) / columns, columns, gradColumns: 0 }, [x], (grad) =>
      accumulateGrad(x, { ...grad, rows: x.rows, columns: x.columns }),
    ),

  embed(table, bags) {
    const [starts, entries] = uploadBags(bags);
    const out = empty(bags.starts.length - 1, table.columns);
    kernels.embed(out.address, table.address, starts, entries, out.rows, out.columns);
    return record(out, [table], (grad) =>
      kernels.embedBackward(gradBuffer(table).address, grad.address, starts, entries, out.rows, out.columns),
    );
  },

  attend(context, queries, table, bags) {
    const operands = [
      context.address, queries.address, table.address, ...uploadBags(bags),
      context.rows, context.columns,
    ];
    const out = empty(context.rows, ACTION_WIDTH);
    kernels.attend(out.address, ...operands);
    return record(out, [context, queries, table], (grad) =>
      kernels.attendBackward(
        gradBuffer(context).address, gradBuffer(queries).address, gradBuffer(table).address, firstGradColumn(context),
        grad.address, ...operands,
      ),
    );
  },

  gru(inputs, recurrent, days) {
    const size = recurrent.rows;
    const width = recurrent.columns / 3;
    const windows = inputs.rows / days;
    const states = empty(inputs.rows, width);
    const gates = emptyLike(inputs);
    const gatedStates = empty(windows, size).address;
    const panels = empty(size, 3 * size).address;
    // Each turn runs one direction, whose columns begin at `first`.
    for (let first = 0; first < width; first += size) {
      kernels.gru(
        addressAt(states, first), addressAt(gates, 3 * first), gatedStates, panels,
        addressAt(inputs, 3 * first), addressAt(recurrent, 3 * first),
        windows, days, size, width, first / size,
      );
    }
    return record(states, [inputs, recurrent], (grad) => {
      for (let first = 0; first < width; first += size) {
        kernels.gruBackward(
          addressAt(gates, 3 * first), addressAt(gradBuffer(recurrent), 3 * first), addressAt(grad, first),
          gatedStates, panels, addressAt(states, first), addressAt(recurrent, 3 * first),
          windows, days, size, width, first / size,
        );
      }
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
