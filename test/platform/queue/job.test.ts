import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { auctionJobs } from '../../../lib/auction/jobs.ts';
import { createMetrics } from '../../../lib/platform/process/metrics.ts';
import { readSettings } from '../../../lib/platform/process/settings.ts';
import { bindJob } from '../../../lib/platform/queue/job.ts';
import { computePauseMs, createTimer } from '../../../lib/platform/queue/timer.ts';

function bind(job, stopping = new AbortController().signal) {
  const context = { settings: readSettings({}), metrics: createMetrics(), log: { error: vi.fn() }, caughtUp: vi.fn() };
  return { context, ...bindJob({ name: 'job', service: 'scorer', everySeconds: 1, ...job }, context, stopping) };
}

const fail = () => Promise.reject(new Error('down'));

test.each([[['auctions', 'feedback']], [undefined]])('a job with waitFor %j waits for just that', async (waitFor) => {
  const { context, run } = bind({ waitFor, run: ({ caughtUp }) => caughtUp() });
  expect(await run()).toBe(true);
  expect(context.caughtUp).toHaveBeenCalledExactlyOnceWith(waitFor);
});

test('the revenue guardrail does not wait for reports or actions, so it runs while ingest is down', async () => {
  const guardrail = auctionJobs.find(({ name }) => name === 'guard-revenue');
  const { context, run } = bind({ ...guardrail, run: ({ caughtUp }) => caughtUp() });
  await run();
  expect(context.caughtUp).toHaveBeenCalledExactlyOnceWith(['auctions', 'feedback']);
});

test('a period may depend on the settings', () => {
  expect(bind({ everySeconds: (settings) => 60 * settings.auctionRetrainMinutes }).everyMs).toBe(900_000);
});

test('a failure is counted and logged, and not thrown', async () => {
  const { context, run } = bind({ run: fail });
  expect(await run()).toBe(false);
  expect(context.log.error).toHaveBeenCalledOnce();
  expect(await context.metrics.registry.metrics()).toContain('adkeep_job_failures_total{task="job"} 1');
  const { jobEndedAt, jobStartedAt } = context.metrics;
  expect((await jobEndedAt.get()).values).toMatchObject([{ labels: { task: 'job', outcome: 'failure' } }]);
  expect((await jobStartedAt.get()).values).toEqual([]);
});

test('a failure during shutdown is not logged', async () => {
  const { context, run } = bind({ run: fail }, AbortSignal.abort());
  await run();
  expect(context.log.error).not.toHaveBeenCalled();
});

test.each([
  [1000, 0, 1000],
  [1000, 3, 8000],
  [1000, 20, 60_000],
  [600_000, 3, 600_000],
])('a job with a period of %i ms that has failed %i times pauses for %i ms', (everyMs, failures, pauseMs) => {
  expect(computePauseMs(everyMs, failures)).toBe(pauseMs);
});

test('while the store is unchanged a job rests, unless it says otherwise, and a write wakes it', async () => {
  const writes = new EventEmitter();
  const timer = createTimer(writes);
  const anHourLater = vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 3_600_000);
  onTestFinished(() => timer.stop().then(() => anHourLater.mockRestore()));
  const [resting, restless] = [false, true].map((neverRests) => ({
    name: String(neverRests),
    everyMs: 1,
    neverRests,
    run: vi.fn(async () => true),
  }));
  timer.start([resting, restless]);
  while (restless.run.mock.calls.length < 5) await sleep(1);
  expect(resting.run).toHaveBeenCalledOnce();
  writes.emit('write');
  await sleep(0);
  expect(resting.run.mock.calls.length).toBeGreaterThan(1);
});
