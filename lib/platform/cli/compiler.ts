/** Tunes V8 for commands that train. */
import { setFlagsFromString } from 'node:v8';

/**
 * Training runs a great deal of code for only seconds, on threads that each compile it anew, and compiling takes a
 * quarter of the CPU. A sixth of the default budget for inlining saves more there than the slower code costs. A
 * service runs long enough to gain from the default.
 */
export const limitInlining = (): void => setFlagsFromString('--max-inlined-bytecode-size-cumulative=150');
