/** A short cut from the bytes of an auction request to its candidates, which are nearly all of them. */
import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import type { RecordSchema } from '../../schemas/avro.ts';
import { type AuctionRequest, auctionRequestSchema } from '../../schemas/generated.ts';
import { instantiateKernels } from '../base/wasm.ts';
import { parseJson } from './json.ts';
import { NUMBERS, TEXTS, unpackCandidates } from './packed-candidates.ts';
import { MAX_NUMBER } from './reader.ts';

const KEY = Buffer.from('"candidates":');
const MOST_BYTES = 2 ** 22;
const [LIST] = auctionRequestSchema.fields.filter(({ name }) => name === 'candidates');
const MOST_CANDIDATES = LIST.maxItems ?? 0;
/** The JSON of a candidate takes more bytes than this, and its packed form under twice as many as its JSON. */
const FEWEST_BYTES = 32;
const MOST_PLACES = 2 ** 15;
const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;

/**
 * Makes a function that gives just what `read` would give for the parsed body, or else undefined: for any fault, and
 * for all that is unusual. The caller then takes the ordinary way, so each rule's error is written once.
 */
export function auctionScanner(read: (raw: unknown) => AuctionRequest): (body: Buffer) => AuctionRequest | undefined {
  function spelledNumber(from: number, to: number): number {
    const spelled = memory.toString('latin1', from, to);
    return JSON_NUMBER.test(spelled) ? Number(spelled) : Number.NaN;
  }
  function isCleanText(from: number, to: number): boolean {
    const text = memory.toString('utf8', from, to);
    return text === text.trim();
  }
  const imports = { spelledNumber, isCleanText };
  const scanner = instantiateKernels<'allocate' | 'addField' | 'scan' | 'position'>('records', imports);
  const [json, out, index, tables] = [MOST_BYTES, 2 * MOST_BYTES, 8 * MOST_CANDIDATES, 16 * MOST_PLACES].map((bytes) =>
    scanner.allocate(bytes),
  );
  const { fields } = (LIST.type as { items: RecordSchema }).items;
  for (const field of [...TEXTS, ...NUMBERS].flatMap((wanted) => fields.filter(({ name }) => name === wanted))) {
    const { name, minimum = -MAX_NUMBER, maximum = MAX_NUMBER } = field;
    const keySize = Buffer.from(scanner.memory.buffer).write(`"${name}":`, json);
    const [offset, isRequired] = [8 * NUMBERS.indexOf(name as never), !('default' in field)];
    scanner.addField(json, keySize, offset, minimum, maximum, Number(isRequired));
  }
  const memory = Buffer.from(scanner.memory.buffer);
  const entries = new Int32Array(memory.buffer, index, 2 * MOST_CANDIDATES);
  // It stands in for the list while the rest is parsed, and so shows that the list was the request's own.
  const standIn = `list ${randomUUID()}`;

  return (body) => {
    const start = body.indexOf(KEY) + KEY.length;
    if (start < KEY.length || body.length > MOST_BYTES || !isUtf8(body)) return undefined;
    memory.set(body, json);
    memory[json + body.length] = 0;
    const places = Math.min(MOST_PLACES, 2 ** Math.ceil(Math.log2(1 + body.length / FEWEST_BYTES)));
    memory.fill(0, tables, tables + 16 * places);
    const count = scanner.scan(json + start, out, index, MOST_CANDIDATES, tables, places);
    if (count === 0) return undefined;
    try {
      const [before, after] = [body.toString('utf8', 0, start), body.toString('utf8', scanner.position() - json)];
      const raw = parseJson(`${before}"${standIn}"${after}`) as Record<string, unknown>;
      if (raw.candidates !== standIn) return undefined;
      raw.candidates = [];
      const request = read(raw);
      const bytes = Buffer.from(memory.subarray(out, out + entries[2 * count - 2]));
      request.candidates = unpackCandidates(bytes, entries, count);
      return request;
    } catch {
      return undefined;
    }
  };
}
