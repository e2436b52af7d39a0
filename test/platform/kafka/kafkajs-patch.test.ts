/** The repairs in infra/patches, which the build applies to kafkajs. */
import { createRequire } from 'node:module';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';

const require = createRequire(import.meta.url);
const encode = require('kafkajs/src/protocol/recordBatch/record/v0/index');
const decode = require('kafkajs/src/protocol/recordBatch/record/v0/decoder');
const Decoder = require('kafkajs/src/protocol/decoder');
const RequestQueue = require('kafkajs/src/network/requestQueue');

test('the patched decoder of records reads what kafkajs encodes', () => {
  const bytes = fc.uint8Array({ size: 'medium' }).map((array) => Buffer.from(array));
  const headers = fc.dictionary(fc.oneof(fc.string(), fc.constant('toString')), bytes, { noNullPrototype: true });
  const record = fc.record({
    key: fc.option(bytes),
    value: fc.option(bytes),
    headers,
    offsetDelta: fc.nat(1e6),
    timestampDelta: fc.integer(),
  });
  const property = fc.property(record, (written) => {
    const body = new Decoder(new Decoder(encode(written).buffer).readVarIntBytes());
    const { key, value, headers, offset } = decode(body, { firstOffset: '5000000000' });
    expect([key, value, { ...headers }, offset]).toEqual([
      written.key,
      written.value,
      written.headers,
      5e9 + written.offsetDelta,
    ]);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });

  // No key, no value, and a header "h" whose value is null.
  const { headers: read } = decode(new Decoder(Buffer.from([0, 0, 0, 1, 1, 2, 2, 0x68, 1])), { firstOffset: '0' });
  expect(() => encode({ headers: read })).not.toThrow();
});

test('a connection with no waiting request sets no timer', () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  new RequestQueue({}).checkPendingRequests();
  expect(vi.getTimerCount()).toBe(0);
});
