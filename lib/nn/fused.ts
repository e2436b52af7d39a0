/** Each op as calls to the kernels, with its gradient. Use them inside `scratch`. */
import { at, blank, kernels, type Matrix, sizeOf, upload, uploadIntegers, view, zeros } from './memory.ts';
import { ACTION_WIDTH, ACTIVATIONS, type Ops } from './ops.ts';

const blankLike = (x: Matrix): Matrix => blank(x.rows, x.columns);
const zerosLike = (x: Matrix): Matrix => zeros(x.rows, x.columns);

function withGradient(value: Matrix, backward: Matrix['backward']): Matrix {
  value.backward = backward;
  return value;
}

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

/** `start + x · weights`, where start is the address of one row. */
function product(x: Matrix, weights: Matrix, start: number): Matrix {
  const { columns } = weights;
  const out = blank(x.rows, columns);
  kernels.product(
    out.address,
    columns,
    start,
    0,
    x.address,
    x.columns,
    1,
    weights.address,
    columns,
    x.rows,
    x.columns,
    columns,
  );
  return out;
}

function transposed(x: Matrix, rows: number = x.rows): Matrix {
  const out = blank(x.columns, rows);
  kernels.transpose(out.address, x.address, rows, x.columns);
  return out;
}

/** Where each direction's last state lies among a window's states. */
const endsOf = (states: Matrix, days: number, size: number): number[] =>
  states.columns === size ? [(days - 1) * size] : [(days - 1) * states.columns, size];

export const fused: Ops<Matrix> = {
  input: upload,

  dense(x, weights) {
    const { columns } = weights;
    if (weights.rows !== x.columns + 1) throw new Error(`${x.columns} inputs for weights of ${weights.rows} rows`);
    return withGradient(product(x, weights, at(weights, x.columns * columns)), (gradient) => {
      const slopes = weights.learns && zerosLike(weights);
      if (slopes) {
        kernels.addTransposedProduct(
          slopes.address,
          columns,
          x.address,
          x.columns,
          gradient.address,
          columns,
          x.columns,
          x.rows,
          columns,
        );
        kernels.addBlock(at(slopes, x.columns * columns), 0, gradient.address, columns, 1, columns, x.rows);
      }
      return [x.learns && product(gradient, transposed(weights, x.columns), zeros(1, x.columns).address), slopes];
    });
  },

  activate(x, activation) {
    const kind = ACTIVATIONS.indexOf(activation);
    const out = blankLike(x);
    kernels.activate(out.address, x.address, sizeOf(x), kind);
    return withGradient(out, (gradient) => {
      const slopes = blankLike(x);
      kernels.activateBackward(slopes.address, gradient.address, out.address, sizeOf(x), kind);
      return [slopes];
    });
  },

  add: (left, right, scale = 1) =>
    withGradient(weightedSum(left, 1, right, scale), (gradient) => [
      gradient,
      right.learns && weightedSum(gradient, scale, gradient, 0),
    ]),

  multiply: (left, right) =>
    withGradient(times(left, right), (gradient) => [
      left.learns && times(gradient, right),
      right.learns && times(gradient, left),
    ]),

  concat(...parts) {
    const firstColumns: number[] = [];
    let [rows, columns] = [0, 0];
    for (const part of parts) {
      firstColumns.push(columns);
      columns += part.columns;
      rows = Math.max(rows, part.rows);
    }
    const out = blank(rows, columns);
    parts.forEach((part, index) => {
      kernels.copyBlock(
        at(out, firstColumns[index]),
        columns,
        part.address,
        part.columns,
        part.rows,
        part.columns,
        rows / part.rows,
      );
    });
    return withGradient(out, (gradient) =>
      parts.map((part, index) => {
        if (!part.learns) return false;
        const slopes = zerosLike(part);
        kernels.addBlock(
          slopes.address,
          part.columns,
          at(gradient, firstColumns[index]),
          columns,
          part.rows,
          part.columns,
          rows / part.rows,
        );
        return slopes;
      }),
    );
  },

  slice(x, firstColumn, columns) {
    const out = blank(x.rows, columns);
    kernels.copyBlock(out.address, columns, at(x, firstColumn), x.columns, x.rows, columns, 1);
    return withGradient(out, (gradient) => {
      const slopes = zerosLike(x);
      kernels.copyBlock(at(slopes, firstColumn), x.columns, gradient.address, columns, x.rows, columns, 1);
      return [slopes];
    });
  },

  reshape: (x, columns) =>
    withGradient({ ...x, rows: sizeOf(x) / columns, columns }, (gradient) => [
      { ...gradient, rows: x.rows, columns: x.columns },
    ]),

  embed(table, bags) {
    const [starts, entries] = [uploadIntegers(bags.starts).address, upload(bags.entries, 2).address];
    const out = blank(bags.starts.length - 1, table.columns);
    kernels.embed(out.address, table.address, starts, entries, out.rows, out.columns);
    return withGradient(out, (gradient) => {
      const slopes = zerosLike(table);
      kernels.embedBackward(slopes.address, gradient.address, starts, entries, out.rows, out.columns);
      return [slopes];
    });
  },

  attend(situation, queries, table, bags) {
    const [starts, entries] = [uploadIntegers(bags.starts).address, upload(bags.entries, 2).address];
    const given = [
      situation.address,
      queries.address,
      table.address,
      starts,
      entries,
      situation.rows,
      situation.columns,
    ];
    const out = blank(situation.rows, ACTION_WIDTH);
    kernels.attend(out.address, ...given);
    return withGradient(out, (gradient) => {
      const slopes = [situation, queries, table].map(zerosLike);
      kernels.attendBackward(...slopes.map((slope) => slope.address), gradient.address, ...given);
      return slopes;
    });
  },

  gru(inputs, recurrent, days) {
    const [size, width, windows] = [recurrent.rows, recurrent.columns / 3, inputs.rows / days];
    const [states, previous, kept] = [blank(inputs.rows, width), blank(inputs.rows, width), blank(inputs.rows, width)];
    const gates = blankLike(inputs);
    for (let first = 0; first < width; first += size) {
      // biome-ignore format: as the kernel lists them
      kernels.gru(
        at(states, first), at(gates, 3 * first), at(previous, first), at(kept, first),
        at(inputs, 3 * first), at(recurrent, 3 * first),
        windows, days, size, width, first / size,
      );
    }
    return withGradient(states, (gradient) => {
      const [inputSlopes, weightSlopes, flipped] = [blankLike(inputs), zerosLike(recurrent), transposed(recurrent)];
      for (let first = 0; first < width; first += size) {
        // biome-ignore format: as the kernel lists them
        kernels.gruBackward(
          at(inputSlopes, 3 * first), at(weightSlopes, 3 * first), zeros(windows, size).address, blank(windows, size).address,
          at(gradient, first), at(gates, 3 * first), at(previous, first), at(kept, first), at(flipped, 3 * first * size),
          windows, days, size, width, first / size,
        );
      }
      return [inputSlopes, weightSlopes];
    });
  },

  finalStates(states, days, size) {
    const [ends, stride] = [endsOf(states, days, size), days * states.columns];
    const out = zeros(states.rows / days, size);
    for (const end of ends) kernels.addBlock(out.address, size, at(states, end), stride, out.rows, size, 1);
    return withGradient(out, (gradient) => {
      const slopes = zerosLike(states);
      for (const end of ends) kernels.copyBlock(at(slopes, end), stride, gradient.address, size, out.rows, size, 1);
      return [slopes];
    });
  },

  satisfaction(intent, indicators, dayWeights) {
    const [windows, days, width] = [intent.rows, indicators.rows / intent.rows, intent.columns];
    const [out, daySlopes] = [blank(windows, 1), blank(windows, days)];
    kernels.satisfaction(
      out.address,
      daySlopes.address,
      intent.address,
      indicators.address,
      dayWeights.address,
      windows,
      days,
      width,
    );
    return withGradient(out, (gradient) => {
      const slopes = zerosLike(intent);
      kernels.satisfactionBackward(
        slopes.address,
        gradient.address,
        daySlopes.address,
        indicators.address,
        windows,
        days,
        width,
      );
      return [slopes];
    });
  },

  crossEntropy(logits, targets) {
    const [losses, slopes] = [blankLike(logits), blankLike(logits)];
    kernels.crossEntropy(losses.address, slopes.address, logits.address, targets.address, sizeOf(logits));
    return withGradient(losses, (gradient) => [times(gradient, slopes)]);
  },

  mean(x) {
    const out = blank(1, 1);
    view(out)[0] = kernels.sum(x.address, sizeOf(x)) / sizeOf(x);
    return withGradient(out, (gradient) => {
      const slopes = blankLike(x);
      view(slopes).fill(view(gradient)[0] / sizeOf(x));
      return [slopes];
    });
  },
};
