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
}

const path = require.resolve('kafkajs/src/protocol/recordBatch/record/v0/decoder');
const decodeRecord = require(path);
const NO_HEADERS: IHeaders = Object.freeze({});

/**
 * Its decoding of a record spends much of its time on BigInt sums for the offset and the timestamp. This gives the
 * offset as a number, skips the timestamp, which we never read, and leaves a record with headers to the original.
 */
function decodePlainRecord(decoder: Decoder, batchContext: { firstOffset: string; isControlBatch: boolean }): unknown {
  // One byte of attributes, then the timestamp as a varint.
  decoder.offset = 1;
  while (decoder.buffer[decoder.offset++] & 0x80);
  const offset = Number(batchContext.firstOffset) + decoder.readVarInt();
  const [key, value] = [decoder.readVarIntBytes(), decoder.readVarIntBytes()];
  if (decoder.readVarInt() === 0) {
    return { offset, key, value, headers: NO_HEADERS, isControlRecord: batchContext.isControlBatch, batchContext };
  }
  decoder.offset = 0;
  return decodeRecord(decoder, batchContext);
}
Object.assign(require.cache[path] ?? {}, { exports: decodePlainRecord });
