/** Bounds the memory that batches take while they are read and stored, by making their senders wait. */
import { Transform } from 'node:stream';
import type { preParsingAsyncHookHandler } from 'fastify';
import { MAX_BATCH_BYTES } from './routes.ts';

const MAX_BYTES_IN_FLIGHT = 4 * MAX_BATCH_BYTES;
/** A small batch counts as this many bytes while it is stored, which limits the number of those to 256. */
const MIN_COUNTED_BYTES = MAX_BYTES_IN_FLIGHT / 256;
/** A sender that has been silent for this long gives way when its room is needed. */
const STALL_MS = 1000;

const BUSY = 'Earlier batches are still being stored. Nothing of this one was: send it again.';
const STALLED = 'The body stopped arriving. Nothing of it was stored: send it again.';

interface Batch {
  body: Transform;
  /** Only the bytes that have arrived count, so that announcing a large body holds up nobody. */
  bytes: number;
  lastHeardAt: number;
}

const createRefusal = (statusCode: number, message: string): Error => Object.assign(new Error(message), { statusCode });

export function createBackpressure(): preParsingAsyncHookHandler {
  const batches = new Set<Batch>();
  let bytesInFlight = 0;

  function release(batch: Batch): void {
    if (batches.delete(batch)) bytesInFlight -= batch.bytes;
  }

  function makeRoom(bytes: number): boolean {
    for (const batch of batches) {
      if (bytesInFlight + bytes <= MAX_BYTES_IN_FLIGHT) break;
      if (batch.body.writableEnded || Date.now() - batch.lastHeardAt < STALL_MS) continue;
      release(batch);
      batch.body.destroy(createRefusal(408, STALLED));
    }
    return bytesInFlight + bytes <= MAX_BYTES_IN_FLIGHT;
  }

  /** Counts more bytes towards the batch, or returns the error that refuses it. */
  function reserve(batch: Batch, bytes: number): Error | undefined {
    batch.lastHeardAt = Date.now();
    if (!batches.has(batch) || !makeRoom(bytes)) {
      release(batch);
      return createRefusal(429, BUSY);
    }
    batch.bytes += bytes;
    bytesInFlight += bytes;
  }

  return async (request, reply, payload) => {
    const declared = Math.min(MAX_BATCH_BYTES, Number(request.headers['content-length'] ?? 0));
    if (!makeRoom(Math.max(MIN_COUNTED_BYTES, declared))) throw createRefusal(429, BUSY);
    const body = new Transform({
      transform: (chunk, _, done) => done(reserve(batch, chunk.length), chunk),
      flush: (done) => done(reserve(batch, Math.max(0, MIN_COUNTED_BYTES - batch.bytes))),
    });
    const batch: Batch = { body, bytes: 0, lastHeardAt: Date.now() };
    batches.add(batch);
    reply.raw.once('close', () => release(batch));
    // Fastify answers an error in the body, but stops listening for one once it has refused the body itself.
    return payload.pipe(body).on('error', () => {});
  };
}
