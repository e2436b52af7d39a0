/** Runs the tasks of tasks.worker.ts. */
import { availableParallelism } from 'node:os';
import { MessageChannel } from 'node:worker_threads';
import { Piscina } from 'piscina';
import { UserError } from '../../base/errors.ts';
import '../../nn/thread-lock.ts';
import type { Tasks } from '../../../services/tasks.worker.ts';
import { packageFile } from '../../base/package.ts';
import { noProgress, type Progress } from '../../base/progress.ts';
import { memoryOf, type PackedMarket } from '../../churn/windows/unpack.ts';

/** Each holds a piece in memory, and beyond this many the store sets the pace. */
export const SCORING_THREADS = Math.min(4, availableParallelism());

/** Threads start when needed, and give their memory back when idle. The spare ones keep scoring from waiting on training. */
const pool = new Piscina({
  filename: packageFile('dist/tasks.worker.cjs'),
  minThreads: 0,
  maxThreads: SCORING_THREADS + 2,
  idleTimeout: 5000,
});

/** The `moved` parts of the input, by default its markets' rows, are handed over and are empty here afterwards. */
export async function inWorker<Task extends keyof Tasks>(
  task: Task,
  input: Parameters<Tasks[Task]>[0],
  progress: Progress = noProgress,
  moved: ArrayBuffer[] = (input as { markets?: PackedMarket[] }).markets?.flatMap(memoryOf) ?? [],
): Promise<Awaited<ReturnType<Tasks[Task]>>> {
  const { port1, port2: port } = new MessageChannel();
  port1.on('message', ([step, share]) => progress(step, share));
  try {
    const { result, refusal } = await pool.run({ task, input, port }, { transferList: [port, ...moved] as never });
    if (refusal) throw new UserError(refusal.code, refusal.message);
    return result;
  } finally {
    port1.close();
  }
}
