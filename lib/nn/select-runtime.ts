/** The runtime that ADKEEP_RUNTIME names. */
import { createRequire } from 'node:module';
import { UserError } from '../base/errors.ts';
import type { TensorFlow } from './plain.ts';
import { kernelRuntime, type Runtime, tensorFlowRuntime } from './runtime.ts';
import { exclusively } from './thread-lock.ts';

let chosen: Runtime | undefined;

function loadTfjsNode(): TensorFlow {
  if (Number.parseInt(process.versions.node, 10) > 22) {
    throw new UserError('usage', 'ADKEEP_RUNTIME=tensorflow needs Node 20 or 22: tfjs-node fails on later ones.');
  }
  try {
    return createRequire(import.meta.url)('@tensorflow/tfjs-node');
  } catch (error) {
    const [cause] = (error as Error).message.split('\n');
    throw new UserError('usage', `ADKEEP_RUNTIME=tensorflow needs @tensorflow/tfjs-node, which did not load: ${cause}`);
  }
}

/** Threads take turns: tfjs-node's binding has one unguarded set of names, and two at once can crash the process. */
function nativeRuntime(): Runtime {
  const { run, gradients } = tensorFlowRuntime(exclusively(loadTfjsNode));
  return {
    run: (weights, network) => exclusively(() => run(weights, network)),
    gradients: (weights, loss) => exclusively(() => gradients(weights, loss)),
  };
}

export function chosenRuntime(): Runtime {
  chosen ??= process.env.ADKEEP_RUNTIME?.trim() === 'tensorflow' ? nativeRuntime() : kernelRuntime;
  return chosen;
}
