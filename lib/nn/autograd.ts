/** Reverse-mode differentiation of the fused ops: each one notes how to hand its slopes back to its inputs. */
import { kernels, type Matrix, sizeOf, view, zeros } from './memory.ts';

const tape: Array<{ result: Matrix; backward: (slopes: Matrix) => void }> = [];

/** Nothing is noted unless an input learns, so inference leaves the tape empty. */
export function recorded(result: Matrix, learns: number, backward: (slopes: Matrix) => void): Matrix {
  if (learns === 0) return result;
  result.learning ||= result.columns;
  tape.push({ result, backward });
  return result;
}

/** For a kernel to add to. */
export function slopesOf(x: Matrix): Matrix {
  x.slopes ??= zeros(x.rows, x.columns);
  return x.slopes;
}

/** Adds slopes that nothing else holds. The first are simply taken over. */
export function handBack(x: Matrix, slopes: Matrix): void {
  if (x.slopes) kernels.addScaled(x.slopes.address, x.slopes.address, 1, slopes.address, 1, sizeOf(x));
  else x.slopes = slopes;
}

/** Works out a loss of [1, 1], and leaves its gradient in the `slopes` of all that learns. */
export function differentiate(forward: () => Matrix): number {
  try {
    const loss = forward();
    view(slopesOf(loss))[0] = 1;
    for (const { result, backward } of tape.reverse()) if (result.slopes) backward(result.slopes);
    return view(loss)[0];
  } finally {
    tape.length = 0;
  }
}
