/** The protocol between the main thread and the worker threads that run the features' CPU-heavy tasks. */
import type { MessagePort } from 'node:worker_threads';
import { move, transferableSymbol, valueSymbol } from 'piscina';
import { type ErrorCode, UserError } from '../../base/errors.ts';
import type { Progress } from '../../base/progress.ts';

/**
 * A feature's tasks by name. Inputs and results must survive a structured clone. If a result has a list named `transfer`,
 * those of its buffers move to the caller without a copy.
 */
export type Tasks = Record<string, (input: never, progress: Progress) => unknown>;

export interface TaskRequest {
  name: string;
  input: unknown;
  /** Carries the task's progress back to the caller. */
  port: MessagePort;
}

/** An error loses its class when it crosses threads, so a UserError travels as data. */
export type TaskResponse = { result: unknown } | { userError: { code: ErrorCode; message: string } };

/** Every worker has this task. It does nothing, and serves to start a thread early. */
export const WARM_UP_TASK = 'warmUp';

/** Builds the function that a worker thread runs for each request. */
export function createTaskHandler(features: Tasks[]): (request: TaskRequest) => Promise<TaskResponse> {
  const tasks: Tasks = { [WARM_UP_TASK]: () => {} };
  for (const [name, task] of features.flatMap((feature) => Object.entries(feature))) {
    if (name in tasks) throw new Error(`Two features have a task named ${name}.`);
    tasks[name] = task;
  }
  return async ({ name, input, port }) => {
    try {
      const result = await tasks[name](input as never, (step, share) => port.postMessage([step, share]));
      const transfer = (result as { transfer?: ArrayBuffer[] } | undefined)?.transfer;
      return transfer ? (move({ [valueSymbol]: { result }, [transferableSymbol]: transfer }) as never) : { result };
    } catch (error) {
      if (error instanceof UserError) return { userError: { code: error.code, message: error.message } };
      throw error;
    }
  };
}
