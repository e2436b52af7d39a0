/** Writes a network down as a list of ops with its weights and batches, so that peers run the very same one. */
import { writeFileSync } from 'node:fs';
import { fused } from '../lib/nn/fused.ts';
import { type Matrix, scratch } from '../lib/nn/memory.ts';
import type { Bags, Ops } from '../lib/nn/ops.ts';
import { save, type Weights } from '../lib/nn/weights.ts';

/** One batch's way through a network. */
export type Pass = <Value>(ops: Ops<Value>, weights: Record<string, Value>) => Value;

/** An argument is a number, a name, or the result of an earlier step. */
interface Step {
  op: string;
  given: Array<number | string | { step: number }>;
  shape: number[];
}

const base64 = (values: Float32Array | Int32Array): string =>
  Buffer.from(values.buffer, values.byteOffset, values.byteLength).toString('base64');

/** The steps, of which the last is the result, and the data that each `input` or `bags` step was fed. */
function trace(pass: Pass, weights: Weights): { steps: Step[]; feeds: Record<number, string[]> } {
  const steps: Step[] = [];
  const feeds: Record<number, string[]> = {};
  const known = new Map<unknown, { step: number }>();
  const note = (op: string, given: Step['given'], result: Matrix): Matrix => {
    known.set(result, { step: steps.push({ op, given, shape: [result.rows, result.columns] }) - 1 });
    return result;
  };
  const refer = (value: number | string | Matrix | Bags): Step['given'][number] => {
    if (typeof value !== 'object') return value;
    if (!('starts' in value)) return known.get(value) as { step: number };
    feeds[steps.length] = [base64(value.starts), base64(value.entries)];
    return { step: steps.push({ op: 'bags', given: [], shape: [] }) - 1 };
  };
  const noting = Object.entries(fused).map(([op, run]) => [
    op,
    (...given: Matrix[]) => note(op, given.map(refer), run(...given)),
  ]);
  const input: Ops<Matrix>['input'] = (values, columns) => {
    feeds[steps.length] = [base64(values)];
    return note('input', [], fused.input(values, columns));
  };
  for (const [name, matrix] of Object.entries(weights)) note('weight', [name], matrix);
  scratch(() => pass({ ...Object.fromEntries(noting), input }, weights));
  return { steps, feeds };
}

/** peers/network.py reads this file. The batches must be of one size. */
export function writeTrace(path: string, passes: Pass[], weights: Weights): void {
  const traces = passes.map((pass) => trace(pass, weights));
  writeFileSync(
    path,
    JSON.stringify({ steps: traces[0].steps, weights: save(weights), batches: traces.map(({ feeds }) => feeds) }),
  );
}
