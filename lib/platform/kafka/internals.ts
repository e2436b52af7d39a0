/** Two repairs to kafkajs 2.2.4. It is no longer maintained, so its internals hold still; package.json pins it. */
import { createRequire } from 'node:module';
import type { IHeaders } from 'kafkajs';

const require = createRequire(import.meta.url);

// It keeps a timer firing every millisecond on each connection, even when no request is waiting.
const requestQueue = require('kafkajs/src/network/requestQueue').prototype;
const { scheduleCheckPendingRequests } = requestQueue;
requestQueue.scheduleCheckPendingRequests = function (): void {
  if (this.pending.length > 0) scheduleCheckPendingRequests.call(this);
};

interface Decoder {
  offset: number;
  buffer: Buffer;
  readVarInt(): number;
  readVarIntBytes(): Buffer | null;
  readVarIntString(): string;
}

const NO_HEADERS: IHeaders = Object.freeze({});

function readHeaders(decoder: Decoder): IHeaders {
  const count = decoder.readVarInt();
  // With a prototype, a header named "constructor" would seem to be there already.
  const headers = count === 0 ? NO_HEADERS : Object.create(null);
  for (let read = 0; read < count; read++) {
    // Kafka allows a null value, which kafkajs could not write into a dead letter.
    const [name, value] = [decoder.readVarIntString(), decoder.readVarIntBytes() ?? Buffer.alloc(0)];
    headers[name] = name in headers ? [headers[name], value].flat() : value;
  }
  return headers;
}

/**
 * Its decoding of a record spends much of its time on BigInt sums for the offset and the timestamp. This gives the
 * offset as a number, and skips the timestamp, which we never read.
 */
function decodeRecord(decoder: Decoder, batchContext: { firstOffset: string; isControlBatch: boolean }): unknown {
  // One byte of attributes, then the timestamp as a varint.
  decoder.offset = 1;
  while (decoder.buffer[decoder.offset++] & 0x80);
  const offset = Number(batchContext.firstOffset) + decoder.readVarInt();
  const [key, value, headers] = [decoder.readVarIntBytes(), decoder.readVarIntBytes(), readHeaders(decoder)];
  return { offset, key, value, headers, isControlRecord: batchContext.isControlBatch, batchContext };
}

const path = require.resolve('kafkajs/src/protocol/recordBatch/record/v0/decoder');
require(path);
Object.assign(require.cache[path] ?? {}, { exports: decodeRecord });
