/** Traces a network into a list of ops, with its weights and batches, so that the peers run exactly the same network. */
import { writeFileSync } from 'node:fs';
import { fusedOps } from '../lib/nn/fused-ops.ts';
import { type Matrix, withScratchMemory } from '../lib/nn/memory.ts';
import type { Bags, Ops } from '../lib/nn/ops.ts';
import { saveWeights, type Weights } from '../lib/nn/weights.ts';

/** Runs one batch through a network. */
export type ForwardPass = <Value>(ops: Ops<Value>, weights: Record<string, Value>) => Value;

/** An argument is a number, a name, or the result of an earlier step. */
interface Step {
  op: string;
  args: Array<number | string | { step: number }>;
  shape: number[];
}

const toBase64 = (values: Float32Array | Int32Array): string =>
  Buffer.from(values.buffer, values.byteOffset, values.byteLength).toString('base64');

/** Returns the steps, of which the last is the result, and the data that was fed to each `input` or `bags` step. */
function trace(pass: ForwardPass, weights: Weights): { steps: Step[]; feeds: Record<number, string[]> } {
  const steps: Step[] = [];
  const feeds: Record<number, string[]> = {};
  const stepByResult = new Map<unknown, { step: number }>();
  const record = (op: string, args: Step['args'], result: Matrix): Matrix => {
    stepByResult.set(result, { step: steps.push({ op, args, shape: [result.rows, result.columns] }) - 1 });
    return result;
  };
  const toArgument = (value: number | string | Matrix | Bags): Step['args'][number] => {
    if (typeof value !== 'object') return value;
    if (!('starts' in value)) return stepByResult.get(value) as { step: number };
    feeds[steps.length] = [toBase64(value.starts), toBase64(value.entries)];
    return { step: steps.push({ op: 'bags', args: [], shape: [] }) - 1 };
  };
  const recordingOps = Object.entries(fusedOps).map(([op, run]) => [
    op,
    (...args: Matrix[]) => record(op, args.map(toArgument), run(...args)),
  ]);
  const input: Ops<Matrix>['input'] = (values, columns) => {
    feeds[steps.length] = [toBase64(values)];
    return record('input', [], fusedOps.input(values, columns));
  };
  for (const [name, matrix] of Object.entries(weights)) record('weight', [name], matrix);
  withScratchMemory(() => pass({ ...Object.fromEntries(recordingOps), input }, weights));
  return { steps, feeds };
}

/** peers/network.py reads this file. The batches must be of one size. */
export function writeTrace(path: string, passes: ForwardPass[], weights: Weights): void {
  const traces = passes.map((pass) => trace(pass, weights));
  writeFileSync(
    path,
    JSON.stringify({
      steps: traces[0].steps,
      weights: saveWeights(weights),
      batches: traces.map(({ feeds }) => feeds),
    }),
  );
}
