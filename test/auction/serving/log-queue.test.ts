import { expect, test, vi } from 'vitest';
import { createKafkaSink } from '../../../lib/auction/serving/kafka-sink.ts';
import { createLogQueue } from '../../../lib/auction/serving/log-queue.ts';

const candidates = new Array(1999);
const listIds = (calls) => calls.flatMap(([logs]) => logs.map(({ id }) => id));
const upTo = (count) => Array.from({ length: count }, (_, id) => id);

test('while the sink is down the oldest logs wait, and those past the limit are counted as dropped', async () => {
  const publish = vi.fn().mockRejectedValue(new Error('down'));
  const onDrop = vi.fn();
  const queue = createLogQueue(createKafkaSink(publish), { onBatchReady() {}, onDrop });
  for (const id of upTo(1502)) queue.add({ id, candidates });
  await expect(queue.flush()).rejects.toThrow('down');
  publish.mockReset();
  await queue.flush();
  expect(listIds(publish.mock.calls)).toEqual(upTo(1500));
  expect(onDrop).toHaveBeenCalledTimes(2);

  queue.add({ id: 'later', candidates });
  await queue.flush();
  expect(listIds(publish.mock.calls).at(-1)).toBe('later');
});

test('a log that comes while a batch is being sent goes with the next one', async () => {
  const publish = vi.fn();
  const queue = createLogQueue(createKafkaSink(publish), { onBatchReady() {}, onDrop() {} });
  queue.add({ id: 0, candidates });
  const flushing = queue.flush();
  queue.add({ id: 1, candidates });
  await flushing;
  await queue.drain();
  expect(listIds(publish.mock.calls)).toEqual([0, 1]);
});
