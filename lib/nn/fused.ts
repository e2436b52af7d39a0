/** Each op as calls to the kernels, with its gradient. Use them inside `scratch`. */

import { handBack, recorded, slopesOf } from './autograd.ts';
import { at, blank, kernels, type Matrix, sizeOf, upload, uploadIntegers, view, zeros } from './memory.ts';
import { ACTION_WIDTH, ACTIVATIONS, type Bags, type Ops } from './ops.ts';

const blankLike = (x: Matrix): Matrix => blank(x.rows, x.columns);
const firstLearning = (x: Matrix): number => x.columns - x.learning;
const uploadBags = (bags: Bags): number[] => [uploadIntegers(bags.starts).address, upload(bags.entries, 2).address];

function weightedSum(left: Matrix, leftScale: number, right: Matrix, rightScale: number): Matrix {
  const out = blankLike(left);
  kernels.addScaled(out.address, left.address, leftScale, right.address, rightScale, sizeOf(out));
  return out;
}

function times(left: Matrix, right: Matrix): Matrix {
  const out = blankLike(left);
  kernels.multiply(out.address, left.address, right.address, sizeOf(out));
  return out;
}

function sideBySide(parts: Matrix[], rows: number): Matrix {
  const out = blank(
    rows,
    parts.reduce((columns, part) => columns + part.columns, 0),
  );
  let column = 0;
  for (const part of parts) {
    kernels.copyBlock(
      at(out, column),
      out.columns,
      part.address,
      part.columns,
      part.rows,
      part.columns,
      rows / part.rows,
    );
    // Data that comes first is given no slopes, which spares the next layer most of its way back.
    if (part.learning) out.learning ||= out.columns - column - firstLearning(part);
    column += part.columns;
  }
  return recorded(out, out.learning, (slopes) => {
    let end = 0;
    for (const part of parts) {
      end += part.columns;
      if (!part.learning) continue;
      const [to, from] = [at(slopesOf(part), firstLearning(part)), at(slopes, end - part.learning)];
      kernels.addBlock(to, part.columns, from, out.columns, part.rows, part.learning, rows / part.rows);
    }
  });
}

const withRows = (x: Matrix, rows: number): Matrix => (x.rows === rows ? x : sideBySide([x], rows));

// biome-ignore format: a kernel's arguments go a matrix to a line, as it lists them
export const fused: Ops<Matrix> = {
  input: upload,

  dense(x, weights) {
    const [inputs, { columns }] = [x.columns, weights];
    if (weights.rows !== inputs + 1) throw new Error(`${inputs} inputs for weights of ${weights.rows} rows`);
    const out = blank(x.rows, columns);
    kernels.product(
      out.address, columns, at(weights, inputs * columns), 0,
      x.address, inputs, 1, weights.address, columns, x.rows, inputs, columns,
    );
    return recorded(out, x.learning + weights.learning, (slopes) => {
      if (weights.learning) {
        const to = slopesOf(weights);
        kernels.addTransposedProduct(to.address, columns, x.address, inputs, slopes.address, columns, inputs, x.rows, columns);
        kernels.addBlock(at(to, inputs * columns), columns, slopes.address, columns, 1, columns, x.rows);
      }
      if (x.learning) {
        const [to, flipped] = [at(slopesOf(x), firstLearning(x)), blank(columns, x.learning).address];
        kernels.transpose(flipped, at(weights, firstLearning(x) * columns), columns, x.learning, columns);
        kernels.product(to, inputs, to, inputs, slopes.address, columns, 1, flipped, x.learning, x.rows, columns, x.learning);
      }
    });
  },

  activate(x, activation) {
    const [out, kind] = [blankLike(x), ACTIVATIONS.indexOf(activation)];
    kernels.activate(out.address, x.address, sizeOf(x), kind);
    return recorded(out, x.learning, (slopes) => {
      kernels.activateBackward(slopes.address, out.address, sizeOf(x), kind);
      handBack(x, slopes);
    });
  },

  add(left, given, scale = 1) {
    const right = withRows(given, left.rows);
    return recorded(weightedSum(left, 1, right, scale), left.learning + right.learning, (slopes) => {
      if (right.learning) handBack(right, weightedSum(slopes, scale, slopes, 0));
      if (left.learning) handBack(left, slopes);
    });
  },

  multiply(left, given) {
    const right = withRows(given, left.rows);
    return recorded(times(left, right), left.learning + right.learning, (slopes) => {
      if (left.learning) handBack(left, times(slopes, right));
      if (right.learning) handBack(right, times(slopes, left));
    });
  },

  concat: (...parts) => sideBySide(parts, parts.reduce((rows, part) => Math.max(rows, part.rows), 0)),

  slice(x, first, columns) {
    const out = blank(x.rows, columns);
    kernels.copyBlock(out.address, columns, at(x, first), x.columns, x.rows, columns, 1);
    return recorded(out, x.learning, (slopes) =>
      kernels.addBlock(at(slopesOf(x), first), x.columns, slopes.address, columns, x.rows, columns, 1),
    );
  },

  reshape: (x, columns) =>
    recorded({ ...x, rows: sizeOf(x) / columns, columns, learning: 0 }, x.learning, (slopes) =>
      handBack(x, { ...slopes, rows: x.rows, columns: x.columns }),
    ),

  embed(table, bags) {
    const [[starts, entries], out] = [uploadBags(bags), blank(bags.starts.length - 1, table.columns)];
    kernels.embed(out.address, table.address, starts, entries, out.rows, out.columns);
    return recorded(out, table.learning, (slopes) =>
      kernels.embedBackward(slopesOf(table).address, slopes.address, starts, entries, out.rows, out.columns),
    );
  },

  attend(situation, queries, table, bags) {
    const given = [situation.address, queries.address, table.address, ...uploadBags(bags), situation.rows, situation.columns];
    const out = blank(situation.rows, ACTION_WIDTH);
    kernels.attend(out.address, ...given);
    return recorded(out, situation.learning + queries.learning + table.learning, (slopes) =>
      kernels.attendBackward(
        slopesOf(situation).address, slopesOf(queries).address, slopesOf(table).address, firstLearning(situation),
        slopes.address, ...given,
      ),
    );
  },

  gru(inputs, recurrent, days) {
    const [size, width, windows] = [recurrent.rows, recurrent.columns / 3, inputs.rows / days];
    const [states, gates] = [blank(inputs.rows, width), blankLike(inputs)];
    const [kept, panels] = [blank(windows, size).address, blank(size, 3 * size).address];
    for (let first = 0; first < width; first += size) {
      kernels.gru(
        at(states, first), at(gates, 3 * first), kept, panels,
        at(inputs, 3 * first), at(recurrent, 3 * first),
        windows, days, size, width, first / size,
      );
    }
    return recorded(states, inputs.learning + recurrent.learning, (slopes) => {
      for (let first = 0; first < width; first += size) {
        kernels.gruBackward(
          at(gates, 3 * first), at(slopesOf(recurrent), 3 * first), at(slopes, first), kept, panels,
          at(states, first), at(recurrent, 3 * first),
          windows, days, size, width, first / size,
        );
      }
      handBack(inputs, gates);
    });
  },

  finalStates(states, days, size) {
    const stride = days * states.columns;
    // The forward direction ends on the last day, and the backward one on the first.
    const ends = states.columns === size ? [stride - size] : [stride - states.columns, size];
    const out = zeros(states.rows / days, size);
    for (const end of ends) kernels.addBlock(out.address, size, at(states, end), stride, out.rows, size, 1);
    return recorded(out, states.learning, (slopes) => {
      for (const end of ends) kernels.addBlock(at(slopesOf(states), end), stride, slopes.address, size, out.rows, size, 1);
    });
  },

  satisfaction(intent, days, dayWeights) {
    const sizes = [intent.rows, days.rows / intent.rows, intent.columns, days.columns];
    const [out, daySlopes] = [blank(intent.rows, 1), blank(days.rows, 1).address];
    kernels.satisfaction(out.address, daySlopes, intent.address, days.address, dayWeights.address, ...sizes);
    return recorded(out, intent.learning, (slopes) => {
      const own = zeros(intent.rows, intent.columns);
      kernels.satisfactionBackward(own.address, slopes.address, daySlopes, days.address, ...sizes);
      handBack(intent, own);
    });
  },

  crossEntropy(logits, targets) {
    const [losses, errors] = [blankLike(logits), blankLike(logits)];
    kernels.crossEntropy(losses.address, errors.address, logits.address, targets.address, sizeOf(logits));
    return recorded(losses, logits.learning, (slopes) => handBack(logits, times(slopes, errors)));
  },

  mean(x) {
    const out = blank(1, 1);
    view(out)[0] = kernels.sum(x.address, sizeOf(x)) / sizeOf(x);
    return recorded(out, x.learning, (slopes) => {
      const own = blankLike(x);
      view(own).fill(view(slopes)[0] / sizeOf(x));
      handBack(x, own);
    });
  },
};
