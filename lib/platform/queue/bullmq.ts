/**
 * Schedules recurring jobs and distributes tasks in a cluster, with BullMQ. Redis only decides who runs what, and when.
 * Every job asks the store what is due, so nothing is lost if Redis restarts empty.
 */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Queue, Worker } from 'bullmq';
import type { Logger } from 'pino';
import type { Settings } from '../process/settings.ts';
import { connectRedis, type RedisSettings, refuseRedisCluster } from './redis.ts';

type QueueSettings = Pick<Settings, 'prefix' | 'takeoverMs'> & RedisSettings;

export interface Queues {
  /** Fails unless Redis takes a write, which a read-only or full one does not, and is not a Redis Cluster. */
  checkWritable(): Promise<void>;
  /** Runs the job every so often on one replica at a time, however many replicas ask for it. */
  repeat(name: string, everyMs: number, run: () => Promise<unknown>): void;
  /** Asks for a repeated job to run now. If Redis is down, it runs at its next turn. */
  wake(name: string): void;
  /** Processes the tasks that any replica distributes under this name. */
  work<Task>(name: string, run: (task: Task) => Promise<unknown>, concurrency?: number): void;
  /** Resolves to every task's result, and rejects if a task has failed or is lost. */
  distribute<Result>(name: string, tasks: unknown[]): Promise<Result[]>;
  /** Takes no more jobs, and waits for those that are running. */
  close(): Promise<void>;
}

const REMOVE_WHEN_DONE = { removeOnComplete: true, removeOnFail: true };
/** A task is retried, since its failure wastes all the others. Results expire in case their caller has been killed. */
const TASK_OPTIONS = { attempts: 3, backoff: 1000, removeOnComplete: { age: 86_400 }, removeOnFail: { age: 86_400 } };
const SCHEDULE_POLL_MS = 2000;
const TASK_POLL_MS = 50;

export function openQueues(settings: QueueSettings, log: Logger): Queues {
  const { prefix, takeoverMs } = settings;
  const connection = connectRedis(settings);
  connection.on('error', (error) => log.warn({ reason: error.message }, 'Redis does not answer'));
  // Each queue and worker repeats the connection's errors.
  const logError = (error: Error): void => log.debug({ reason: error.message }, 'queue error');
  const closing = new AbortController();
  const pause = (ms: number): Promise<void> => sleep(ms, undefined, { signal: closing.signal });
  const queues = new Map<string, Queue>();
  const workers: Worker[] = [];
  const isConnected = (): boolean => connection.status === 'ready';

  function getQueue(name: string): Queue {
    const queue = queues.get(name) ?? new Queue(name, { connection, prefix }).on('error', logError);
    queues.set(name, queue);
    return queue;
  }

  function work<Task>(name: string, run: (task: Task) => Promise<unknown>, concurrency = 1): void {
    const locks = { lockDuration: takeoverMs, stalledInterval: takeoverMs / 2, maxStalledCount: 3 };
    const options = { connection, prefix, concurrency, runRetryDelay: 1000, ...locks };
    const worker = new Worker<Task>(name, ({ data }) => run(data), options).on('error', logError);
    workers.push(worker.on('stalled', () => log.warn({ job: name }, 'a job lost its replica, and will run again')));
  }

  /** One queue for each job, so that a slow one holds up no other, and the runs that it missed merge into one. */
  async function keepScheduled(name: string, everyMs: number): Promise<void> {
    const queue = getQueue(name);
    for (let isFirst = true; ; isFirst = false, await pause(SCHEDULE_POLL_MS)) {
      try {
        // Each run queues the next. If Redis refuses that once, the scheduler is still listed, and never runs again.
        if (!isFirst && (await queue.getJobCountByTypes('delayed', 'waiting', 'active')) > 0) continue;
        await queue.setGlobalConcurrency(1);
        // The scheduler's id is the job's name, so every replica sets the same one.
        await queue.upsertJobScheduler(name, { every: everyMs }, { opts: REMOVE_WHEN_DONE });
      } catch (error) {
        logError(error as Error);
      }
    }
  }

  /** This polls, because a completion event that fired during a reconnection would never arrive. */
  async function waitForResult<Result>(name: string, id: string): Promise<Result> {
    for (; ; await pause(TASK_POLL_MS)) {
      const job = await getQueue(name).getJob(id);
      if (!job) throw new Error(`A task of ${name} failed: Redis has lost it`);
      if (!job.finishedOn) continue;
      if (await job.isFailed()) throw new Error(`A task of ${name} failed: ${job.failedReason}`);
      return job.returnvalue;
    }
  }

  return {
    async checkWritable() {
      if (!isConnected()) throw new Error('Redis is not connected');
      await refuseRedisCluster(connection);
      await connection.set(`${prefix}:readiness-check`, '');
    },
    work,
    repeat(name, everyMs, run) {
      keepScheduled(name, everyMs).catch(logError);
      work(name, async () => void (await run()));
    },
    wake(name) {
      const deduplication = { id: 'wake', keepLastIfActive: true };
      if (!isConnected()) return;
      const queue = getQueue(name);
      queue.add(name, null, { deduplication, ...REMOVE_WHEN_DONE }).catch(logError);
    },
    async distribute<Result>(name: string, tasks: unknown[]) {
      // Redis's own ids start again when it comes back empty, and could then name another run's task.
      const jobs = tasks.map((data) => ({ name, data, opts: { jobId: randomUUID(), ...TASK_OPTIONS } }));
      await getQueue(name).addBulk(jobs);
      try {
        const results: Result[] = [];
        for (const { opts } of jobs) results.push(await waitForResult(name, opts.jobId));
        return results;
      } finally {
        // After a failure, the tasks that are still waiting would only delay the next run.
        if (isConnected()) await Promise.all(jobs.map(({ opts }) => getQueue(name).remove(opts.jobId)));
      }
    },
    async close() {
      closing.abort();
      // Without Redis a job cannot be marked as done, so there is nothing to wait for.
      await Promise.all(workers.map((worker) => worker.close(!isConnected())));
      await Promise.all([...queues.values()].map((queue) => queue.close()));
      connection.disconnect();
    },
  };
}
