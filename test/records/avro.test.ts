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

const anyText = fc.string({ unit: 'binary', maxLength: 9 });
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

test('a message that is cut short or followed by more bytes is refused, wherever in a buffer it lies', () => {
  for (const bytes of fc.sample(anyMessage, { seed: 2, numRuns: 30 })) {
    const padded = Buffer.concat([Buffer.from('frame'), bytes, Buffer.from('more')]);
    for (let end = 5; end <= padded.length; end++) {
      const expected = end === 5 + bytes.length ? { ...stock.fromBuffer(bytes) } : 'refused';
      expect(attempt(() => decode(padded.subarray(0, end), 5))).toEqual(expected);
    }
  }
});
