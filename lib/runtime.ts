import { createRequire } from 'node:module';
import { UserError } from './errors.ts';
import { kernelRuntime, type Runtime, tensorFlowRuntime } from './nn/runtime.ts';

let chosen: Runtime | undefined;

/** The optional peer dependency, on TensorFlow's own library. */
export function nativeRuntime(): Runtime {
  try {
    return tensorFlowRuntime(createRequire(import.meta.url)('@tensorflow/tfjs-node'));
  } catch (error) {
    const [cause] = (error as Error).message.split('\n');
    throw new UserError('usage', `ADKEEP_RUNTIME=tensorflow needs @tensorflow/tfjs-node, which did not load: ${cause}`);
  }
}

export function chosenRuntime(): Runtime {
  chosen ??= process.env.ADKEEP_RUNTIME?.trim() === 'tensorflow' ? nativeRuntime() : kernelRuntime;
  return chosen;
}
