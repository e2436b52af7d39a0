import { expect, test } from 'vitest';
import { splitIntoBatches } from '../../../lib/platform/kafka/connection.ts';

test("batches stay under the broker's 1 MB, keep their order, and give an oversized message its own", () => {
  const messages = [400, 400, 400, 2000, 1].map((kilobytes) => ({ value: Buffer.alloc(1000 * kilobytes) }));
  const sizes = [...splitIntoBatches(messages)].map((batch) => batch.map(({ value }) => value.length / 1000));
  expect(sizes).toEqual([[400, 400], [400], [2000], [1]]);
});
