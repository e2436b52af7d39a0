import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { expect, it } from 'vitest';
import '../../lib/nn/thread-lock.ts';

it('threads that share the lock lose no update', async () => {
  const code = `
    const { workerData: { count, lock } } = require('node:worker_threads');
    require('tsx/cjs');
    const { withThreadLock } = require(lock);
    const nap = new Int32Array(new SharedArrayBuffer(4));
    for (let turn = 0; turn < 200; turn++) withThreadLock(() => {
      const before = count[0];
      Atomics.wait(nap, 0, 0, 1);
      count[0] = before + 1;
    });`;
  const count = new Int32Array(new SharedArrayBuffer(4));
  const workerData = { count, lock: new URL('../../lib/nn/thread-lock.ts', import.meta.url).pathname };
  await Promise.all([0, 1, 2].map(() => once(new Worker(code, { eval: true, workerData }), 'exit')));
  expect(count[0]).toBe(600);
});
