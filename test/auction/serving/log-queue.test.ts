import { expect, test, vi } from 'vitest';
import { createLogQueue } from '../../../lib/auction/serving/log-queue.ts';

test('while the sink is down the oldest logs wait, and those past the limit are counted as dropped', async () => {
  const send = vi.fn().mockRejectedValueOnce(new Error('down'));
  const onDrop = vi.fn();
  const queue = createLogQueue({ encode: ([log]) => log.id, send }, { onBatchReady() {}, onDrop });
  const candidates = new Array(2000);
  for (let id = 0; id < 1502; id++) queue.add({ id, candidates });
  await expect(queue.flush()).rejects.toThrow('down');
  await queue.flush();
  expect(send.mock.calls.slice(1).flat(2)).toEqual(Array.from({ length: 1500 }, (_, id) => id));
  expect(onDrop.mock.calls).toEqual([[1], [1]]);
});
