/** Recurring jobs and distributed tasks on BullMQ, against a real Redis. */
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { pino } from 'pino';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { freePort, runCommand, startRedis, startSentinel } from '../../infra/servers/index.ts';
import { openQueues } from '../../lib/platform/queue/bullmq.ts';
import { temporaryFolder } from '../support/adkeep.ts';
import { eventually } from '../support/server.ts';

let redis: Awaited<ReturnType<typeof startRedis>>;
beforeAll(async () => {
  redis = await startRedis();
}, 600_000);
afterAll(() => redis.kill());

function replica(takeoverMs = 30_000, settings = {}) {
  const queues = openQueues(
    { redisUrl: redis.url, prefix: 'test', takeoverMs, ...settings },
    pino({ level: 'silent' }),
  );
  onTestFinished(() => queues.close());
  return queues;
}

test('replicas that register one schedule share it, and never run it at once', async () => {
  const runs = { all: 0, now: 0, maxConcurrent: 0 };
  for (const queues of [replica(), replica(), replica()]) {
    queues.repeat('shared', 10, async () => {
      runs.maxConcurrent = Math.max(runs.maxConcurrent, ++runs.now);
      await new Promise((resolve) => setTimeout(resolve, 40));
      runs.now--;
      runs.all++;
    });
  }
  await eventually(() => expect(runs.all).toBeGreaterThan(15));
  const queue = new Queue('shared', { connection: { url: redis.url }, prefix: 'test' });
  onTestFinished(() => queue.close());
  expect(await queue.getJobSchedulersCount()).toBe(1);
  expect(await queue.count()).toBeLessThanOrEqual(1);
  expect(runs.maxConcurrent).toBe(1);
});

test('wakes during a run make one more run, without waiting for the period', async () => {
  const runner = replica();
  const waker = replica();
  const finishes = [];
  runner.repeat('woken', 1e9, () => new Promise((finish) => finishes.push(finish)));
  await eventually(() => expect(finishes).toHaveLength(1));
  await eventually(waker.checkWritable);
  for (const runs of [2, 3]) {
    for (let wakes = 0; wakes < 5; wakes++) waker.wake('woken');
    finishes.at(-1)();
    await eventually(() => expect(finishes).toHaveLength(runs));
  }
  finishes.at(-1)();
});

test('tasks are shared between replicas, and one that fails is reported', async () => {
  const done = [[], []];
  const replicas = done.map((mine) => {
    const queues = replica();
    queues.work('shards', async (task) => {
      if (task === 'bad') throw new Error('no such shard');
      mine.push(task);
      await eventually(() => expect(done.every((some) => some.length > 0)).toBe(true));
    });
    return queues;
  });
  await replicas[0].distribute('shards', [0, 1, 2, 3]);
  expect(done.flat().sort()).toEqual([0, 1, 2, 3]);
  await expect(replicas[0].distribute('shards', [4, 'bad'])).rejects.toThrow('no such shard');
});

test('work on another thread, as training and scoring are, may outlast its lock and still runs once', async () => {
  let runs = 0;
  const replicas = [replica(2000), replica(2000)];
  for (const queues of replicas) {
    queues.work('busy', () => {
      runs++;
      return once(new Worker('for (const end = Date.now() + 4000; Date.now() < end; );', { eval: true }), 'exit');
    });
  }
  await replicas[0].distribute('busy', [1]);
  expect(runs).toBe(1);
});

test('when Redis comes back empty, schedules return and lost tasks are reported', async () => {
  const queues = replica();
  let runs = 0;
  queues.repeat('again', 50, async () => runs++);
  const lost = expect(queues.distribute('nobody', [1])).rejects.toThrow('Redis has lost it');
  await eventually(() => expect(runs).toBeGreaterThan(1));
  await redis.kill();
  await eventually(() => expect(queues.checkWritable()).rejects.toThrow('not connected'));
  const before = runs;
  await redis.start();
  await eventually(() => expect(runs).toBeGreaterThan(before + 3));
  await lost;
});

test('a task that fails once is tried again, and none is left behind when one fails for good', async () => {
  const queues = replica();
  const tried = [];
  queues.work('flaky', async (task) => {
    if (tried.push(task) === 1 || task === 'bad') throw new Error('the store is down');
    return task;
  });
  expect(await queues.distribute('flaky', ['a', 'b'])).toEqual(['a', 'b']);
  await expect(queues.distribute('flaky', ['bad', 'c'])).rejects.toThrow('the store is down');
  const queue = new Queue('flaky', { connection: { url: redis.url }, prefix: 'test' });
  onTestFinished(() => queue.close());
  expect(await queue.getJobs()).toEqual([]);
});

test('a schedule goes on when its next run is missing from Redis', async () => {
  const client = new Redis(redis.url);
  onTestFinished(() => client.disconnect());
  let runs = 0;
  replica().repeat('broken', 1000, async () => runs++);
  await eventually(async () => expect([runs > 0, await client.del('test:broken:delayed')]).toEqual([true, 1]));
  const before = runs;
  await eventually(() => expect(runs).toBeGreaterThan(before + 1));
});

test('a read-only Redis fails the check and is connected to again, and jobs resume once it takes writes', async () => {
  // A run that could not be marked as done holds its lock until the takeover.
  const queues = replica(2000);
  const operator = new Redis(redis.url);
  onTestFinished(() => operator.disconnect());
  const countConnections = async () => Number(/total_connections_received:(\d+)/.exec(await operator.info())[1]);
  let runs = 0;
  queues.repeat('failover', 50, async () => runs++);
  await eventually(() => expect(runs).toBeGreaterThan(1));
  const connections = await countConnections();
  // Following itself, it stays a replica that never syncs.
  await operator.replicaof('127.0.0.1', new URL(redis.url).port);
  await eventually(() => expect(queues.checkWritable()).rejects.toThrow('READONLY'));
  await eventually(async () => expect(await countConnections()).toBeGreaterThan(connections + 5));
  await operator.replicaof('NO', 'ONE');
  const before = runs;
  await eventually(queues.checkWritable);
  await eventually(() => expect(runs).toBeGreaterThan(before + 3));
});

async function startForTest(starting) {
  const server = await starting;
  onTestFinished(() => server.kill());
  return server;
}

test.each(['SIGKILL', 'SIGSTOP'])('jobs go on when Sentinel replaces a primary that got %s', async (signal) => {
  const folder = temporaryFolder();
  const primary = await startForTest(startRedis('--dir', folder, '--repl-diskless-sync-delay', '0'));
  const follow = ['--replicaof', '127.0.0.1', new URL(primary.url).port];
  const standby = await startForTest(startRedis('--dir', folder, ...follow));
  await eventually(() => expect(standby.output()).toContain('Finished with success'));
  const sentinel = await startForTest(startSentinel(folder, 'Jobs', primary.url, 'secret'));
  const redisSentinels = sentinel.address;
  const queues = replica(2000, { redisUrl: 'redis://Jobs', redisSentinels, redisSentinelPassword: 'secret' });
  let runs = 0;
  queues.repeat('watched', 50, async () => runs++);
  queues.work('double', async (task) => 2 * task);
  await eventually(() => expect(runs).toBeGreaterThan(1));
  primary.kill(signal);
  await eventually(() => expect(sentinel.output()).toContain('+switch-master'));
  const before = runs;
  await eventually(() => expect(runs).toBeGreaterThan(before + 3));
  await queues.checkWritable();
  expect(await queues.distribute('double', [1, 2])).toEqual([2, 4]);
});

test('a Redis Cluster is refused by name', async () => {
  const options = ['--dir', temporaryFolder(), '--cluster-enabled', 'yes', '--cluster-port', `${await freePort()}`];
  const { url } = await startForTest(startRedis(...options));
  await expect(runCommand(['cluster', 'setup'], { ADKEEP_REDIS_URL: url })).rejects.toThrow('is a Redis Cluster');
});
