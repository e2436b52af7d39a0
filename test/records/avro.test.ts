import avro from 'avsc';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createAvroDecoder } from '../../lib/records/avro.ts';

const schema = {
  type: 'record',
  name: 'Sample',
  fields: [
    { name: 'first', type: 'string' },
    { name: 'texts', type: { type: 'array', items: ['null', 'string'] } },
    { name: 'numbers', type: { type: 'map', values: 'double' } },
  ],
};
const stock = avro.Type.forSchema(schema);
const decode = createAvroDecoder(schema);

// A small alphabet gives many texts that differ in one byte, or only in their length.
const anyText = fc.oneof(
  fc.string({ unit: fc.constantFrom('a', 'b', '\0', 'é'), maxLength: 9 }),
  fc.string({ unit: 'binary', maxLength: 30, size: 'max' }),
);
const anyMessage = fc
  .record({ first: anyText, texts: fc.array(fc.option(anyText)), numbers: fc.dictionary(anyText, fc.double()) })
  .map((record) => stock.toBuffer(record));

function attempt(read) {
  try {
    return { ...read() };
  } catch {
    return 'refused';
  }
}

test('texts, numbers and maps are decoded as avsc decodes them, also when more texts come than the cache holds', () => {
  for (const bytes of fc.sample(anyMessage, { seed: 1, numRuns: 2000 })) {
    expect({ ...decode(bytes) }).toEqual({ ...stock.fromBuffer(bytes) });
  }
  const texts = Array.from({ length: 40_000 }, (_, index) => [`${index}-suffix`, `prefix-${index}`]).flat();
  const bytes = stock.toBuffer({ first: '', texts, numbers: {} });
  for (const _ of ['cold', 'warm']) expect(decode(bytes).texts.join()).toBe(texts.join());
});

test('a message that is cut short or followed by more bytes is refused, wherever in a buffer it lies', () => {
  for (const bytes of fc.sample(anyMessage, { seed: 2, numRuns: 30 })) {
    const padded = Buffer.concat([Buffer.from('frame'), bytes, Buffer.from('more')]);
    for (let end = 5; end <= padded.length; end++) {
      const expected = end === 5 + bytes.length ? { ...stock.fromBuffer(bytes) } : 'refused';
      expect(attempt(() => decode(padded.subarray(0, end), 5))).toEqual(expected);
    }
  }
});

test('a text of negative length is refused', () => {
  expect(() => decode(Buffer.from([1, 0, 0]))).toThrow('truncated');
});
