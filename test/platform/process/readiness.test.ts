import { expect, onTestFinished, test, vi } from 'vitest';
import { createMetrics } from '../../../lib/platform/process/metrics.ts';
import { checkStore, createReadiness } from '../../../lib/platform/process/readiness.ts';

test('a store that reads but cannot write is logged once, unasked, and so is its recovery', async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const log = { error: vi.fn(), info: vi.fn() };
  const metrics = createMetrics();
  const store = { query: async () => [], insert: vi.fn().mockRejectedValue(new Error('No space left on device')) };
  const readiness = createReadiness({ log, metrics }, new AbortController().signal);
  readiness.add('store', () => checkStore(store));

  await vi.advanceTimersByTimeAsync(60_000);
  expect(log.error).toHaveBeenCalledExactlyOnceWith({ check: 'store', reason: 'No space left on device' }, 'not ready');
  expect(await readiness.listFailing()).toEqual(['store']);
  expect((await metrics.ready.get()).values).toEqual([{ labels: { check: 'store' }, value: 0 }]);

  store.insert.mockResolvedValue(undefined);
  await vi.advanceTimersByTimeAsync(60_000);
  expect(await readiness.listFailing()).toEqual([]);
  expect(log.info).toHaveBeenCalledOnce();
});
