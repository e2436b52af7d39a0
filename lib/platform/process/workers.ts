/** The pool of worker threads. CPU-heavy tasks run here, so that they never stall requests or other jobs. */
import { availableParallelism } from 'node:os';
import { MessageChannel } from 'node:worker_threads';
import { Piscina } from 'piscina';
import { UserError } from '../../base/errors.ts';
import '../../nn/thread-lock.ts';
import { packageFile } from '../../base/package.ts';
import { noProgress, type Progress } from '../../base/progress.ts';
import { type TaskRequest, type TaskResponse, type Tasks, WARM_UP_TASK } from './task.ts';

/** Each thread holds a shard in memory, and with more than four the store is the bottleneck. */
export const SCORING_THREADS = Math.min(4, availableParallelism());

/** These extra threads keep scoring from waiting behind training. */
const TRAINING_THREADS = 2;

/** Threads start on demand, and exit when idle to release their memory. */
const pool = new Piscina<TaskRequest, TaskResponse>({
  filename: packageFile('dist/tasks.worker.cjs'),
  minThreads: 0,
  maxThreads: SCORING_THREADS + TRAINING_THREADS,
  idleTimeout: 5000,
});

interface TaskOptions {
  progress?: Progress;
  /** Buffers of the input that move to the worker without a copy. They are empty in this thread afterwards. */
  transfer?: ArrayBuffer[];
}

async function runTask(name: string, input: unknown, options: TaskOptions = {}): Promise<unknown> {
  const { progress = noProgress, transfer = [] } = options;
  const { port1: progressPort, port2: port } = new MessageChannel();
  progressPort.on('message', ([step, share]) => progress(step, share));
  try {
    const response = await pool.run({ name, input, port }, { transferList: [port, ...transfer] as never });
    if ('userError' in response) throw new UserError(response.userError.code, response.userError.message);
    return response.result;
  } finally {
    progressPort.close();
  }
}

type WorkerClient<Feature extends Tasks> = <Name extends keyof Feature & string>(
  name: Name,
  input: Parameters<Feature[Name]>[0],
  options?: TaskOptions,
) => Promise<Awaited<ReturnType<Feature[Name]>>>;

/**
 * Returns a typed function that runs a feature's tasks in the pool. It takes only their type, so the caller does not
 * load their code. services/tasks.worker.ts must list them.
 */
export const workerClient = <Feature extends Tasks>(): WorkerClient<Feature> => runTask as WorkerClient<Feature>;

/** Starts a thread for each of the two models now, so that they have loaded their code by the time that tasks arrive. */
export const warmUpWorkers = (): Promise<unknown> =>
  Promise.all(Array.from({ length: TRAINING_THREADS }, () => runTask(WARM_UP_TASK, undefined)));
