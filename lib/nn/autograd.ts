/**
 * Reverse-mode automatic differentiation, which is where gradients are computed. During the forward pass, each op in
 * fused-ops.ts records its backward function on a tape. `backward` then calls those functions in reverse order.
 */
import { elementCount, kernels, type Matrix, view, zeros } from './memory.ts';

/** Given the gradient of an op's output, adds to the gradients of the op's inputs. It may overwrite its argument. */
type BackwardFunction = (grad: Matrix) => void;

const tape: Array<{ output: Matrix; backwardFunction: BackwardFunction }> = [];

/**
 * Records an op on the tape and returns its output. Inference records nothing, because no input requires a gradient.
 */
export function record(output: Matrix, inputs: Matrix[], backwardFunction: BackwardFunction): Matrix {
  if (!inputs.some((input) => input.requiresGrad)) return output;
  output.requiresGrad = true;
  tape.push({ output, backwardFunction });
  return output;
}

/** Returns the matrix's gradient for a kernel to add to. It starts as zeros. */
export function gradBuffer(x: Matrix): Matrix {
  x.grad ??= zeros(x.rows, x.columns);
  return x.grad;
}

/** Adds to the matrix's gradient. The first contribution is kept without a copy, so the caller must not reuse it. */
export function accumulateGrad(x: Matrix, grad: Matrix): void {
  if (x.grad) kernels.addScaled(x.grad.address, x.grad.address, 1, grad.address, 1, elementCount(x));
  else x.grad = grad;
}

/** Backpropagates from a [1, 1] loss, and leaves its gradient in the `grad` of every matrix that requires one. */
export function backward(loss: Matrix): void {
  view(gradBuffer(loss))[0] = 1;
  for (const { output, backwardFunction } of tape.toReversed()) {
    if (output.grad) backwardFunction(output.grad);
  }
}

/** Runs one forward and backward pass, and clears the tape afterwards, even if the pass fails. */
export function withTape<Result>(pass: () => Result): Result {
  try {
    return pass();
  } finally {
    tape.length = 0;
  }
}
