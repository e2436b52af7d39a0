/** The repairs in infra/patches, which the build applies to kafkajs. */
import { createRequire } from 'node:module';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';

const require = createRequire(import.meta.url);
const encode = require('kafkajs/src/protocol/recordBatch/record/v0/index');
const decode = require('kafkajs/src/protocol/recordBatch/record/v0/decoder');
const Decoder = require('kafkajs/src/protocol/decoder');
const filterAborted = require('kafkajs/src/consumer/filterAbortedMessages');
const murmur2 = require('kafkajs/src/producer/partitioners/default/murmur2');
const createSendMessages = require('kafkajs/src/producer/sendMessages');
const createRetry = require('kafkajs/src/retry');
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

test('however transactions overlap, and wherever a fetch starts, only committed records are read', () => {
  const step = fc.record({
    producerId: fc.constantFrom('1', '2', '3'),
    action: fc.constantFrom('send', 'send', 'commit', 'abort'),
  });
  const closing = ['1', '2', '3'].map((producerId) => ({ producerId, action: 'commit' }));
  const property = fc.property(fc.array(step, { size: 'medium' }), fc.nat(10), (steps, start) => {
    const open = { 1: [], 2: [], 3: [] };
    const committed = [];
    const abortedTransactions = [];
    const messages = [...steps, ...closing].map(({ producerId, action }, offset) => {
      const sent = action === 'send' ? [] : open[producerId].splice(0);
      if (action === 'send') open[producerId].push(offset);
      if (action === 'commit') committed.push(...sent.filter((at) => at >= start));
      if (action === 'abort' && sent.length > 0 && offset >= start) {
        abortedTransactions.push({ producerId, firstOffset: String(sent[0]) });
      }
      // Every ordinary record has the key of an abort marker, which is also the integer 0.
      const key = Buffer.from([0, 0, 0, action === 'commit' ? 1 : 0]);
      return { offset, key, isControlRecord: action !== 'send', batchContext: { producerId, inTransaction: true } };
    });
    const read = filterAborted({ messages: messages.slice(start), abortedTransactions });
    expect(read.filter((message) => !message.isControlRecord).map(({ offset }) => offset)).toEqual(
      committed.sort((a, b) => a - b),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("keys hash as they do in Java's client", () => {
  const keys = ['21', 'abc', 'foobar', 'a-little-bit-long-string'];
  expect(keys.map(murmur2)).toEqual([-973932308, 479470107, -790332482, -985981536]);
});

test('messages are sent to their new leader even if it has already acknowledged others of the batch', async () => {
  const received = new Set();
  let leaders = { 1: [0], 2: [1] };
  async function accept({ topicData }) {
    for (const { partition } of topicData[0].partitions) received.add(partition);
    return { topics: [] };
  }
  async function die() {
    leaders = { 1: [0, 1] };
    throw Object.assign(new Error('closed'), { retriable: true });
  }
  const brokers = { 1: { nodeId: 1, produce: accept }, 2: { nodeId: 2, produce: die } };
  const withStubs = (methods) => new Proxy(methods, { get: (target, name) => target[name] ?? (() => {}) });
  const cluster = withStubs({
    isConnected: () => true,
    findTopicPartitionMetadata: () => [{}, {}],
    findLeaderForPartitions: () => leaders,
    findBroker: ({ nodeId }) => brokers[nodeId],
  });
  const partitioner = ({ message }) => message.partition;
  const retrier = createRetry({ initialRetryTime: 1 });
  const send = createSendMessages({ cluster, partitioner, retrier, logger: withStubs({}), eosManager: withStubs({}) });
  await send({ acks: -1, topicMessages: [{ topic: 't', messages: [{ partition: 0 }, { partition: 1 }] }] });
  expect([...received]).toEqual([0, 1]);
});
