/** Selects the runtime that ADKEEP_RUNTIME names. */
import { createRequire } from 'node:module';
import { UserError } from '../base/errors.ts';
import type { TensorFlow } from './plain-ops.ts';
import { kernelRuntime, type Runtime, tensorFlowRuntime } from './runtime.ts';
import { withThreadLock } from './thread-lock.ts';

let selected: Runtime | undefined;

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

/** Threads must take turns, because tfjs-node's binding has global state and concurrent calls can crash the process. */
function createNativeRuntime(): Runtime {
  const { run, valueAndGrads } = tensorFlowRuntime(withThreadLock(loadTfjsNode));
  return {
    run: (weights, network) => withThreadLock(() => run(weights, network)),
    valueAndGrads: (weights, loss) => withThreadLock(() => valueAndGrads(weights, loss)),
  };
}

export function selectRuntime(): Runtime {
  selected ??= process.env.ADKEEP_RUNTIME?.trim() === 'tensorflow' ? createNativeRuntime() : kernelRuntime;
  return selected;
}
