import avsc from 'avsc';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { encodeImportedLogs } from '../../lib/auction/logs/store.ts';
import { auctionRequestReader } from '../../lib/auction/logs/validate.ts';
import { seeded } from '../../lib/base/random.ts';
import { readBody } from '../../lib/platform/http/routes.ts';
import { auctionScanner } from '../../lib/records/scan-auction.ts';
import { biasedMarket } from '../../lib/simulator/auctions.ts';
import { auctionRequestSchema } from '../../schemas/generated.ts';

const read = auctionRequestReader();
const scan = auctionScanner(read);
const avro = avsc.Type.forSchema(auctionRequestSchema);
const plain = (request) => ({ ...request, candidates: Array.from(request.candidates, (ad) => ad.toJSON?.() ?? ad) });
const logged = (request) => Buffer.from(encodeImportedLogs([{ ...request, shown: [] }], 1).bytes).toString('hex');

/** Says whether the scanner took the body. If so, it must have given what the ordinary reader gives. */
function agrees(text: string | Buffer): boolean {
  const body = Buffer.from(text);
  const scanned = scan(body);
  if (!scanned) return false;
  const ordinary = read(readBody(body));
  expect(plain(scanned)).toEqual(ordinary);
  expect(logged(scanned)).toBe(logged(ordinary));
  expect(avro.toBuffer(scanned).equals(avro.toBuffer(ordinary))).toBe(true);
  return true;
}

const usual = (candidates: number) => biasedMarket(1, { candidates }).request('r', seeded(1));
const ads = (count: number) =>
  Array.from({ length: count }, (_, at) => ({ pctr: 1e-7, unit_id: `${at}`, bid: at / 3 }));

test('it takes requests as ad servers write them: compact or spaced, in any order, up to the limit', () => {
  const named = [{ unit_id: 'Köln', category: '女装 a long name, and then some', bid: 1, pctr: 0, pcvr: null }];
  for (const candidates of [usual(400).candidates, ads(10_000), named]) {
    const request = { candidates, id: 'r', slots: 2 };
    expect([agrees(JSON.stringify(request)), agrees(JSON.stringify(request, null, '\t'))]).toEqual([true, true]);
  }
  expect(agrees(JSON.stringify({ id: 'r', slots: 1, candidates: ads(10_001) }))).toBe(false);
});

test("a list that is not the request's own is not taken for it", () => {
  const [decoy, own] = [JSON.stringify(ads(1)), JSON.stringify(ads(2))];
  for (const before of [`"x":{"candidates":${decoy}}`, `"candidates":${decoy}`, `"x\\"candidates":${decoy}`]) {
    expect(agrees(`{"id":"r","slots":1,${before},"candidates":${own}}`)).toBe(false);
  }
});

test('any spelling of a value is read as the ordinary reader reads it, or left to that', () => {
  const odd = fc.constantFrom(
    ...'null|-0|01|1.|.5|1e|1E+0|1e999|-1|true|"1"|""|"\\u0041"|"\u00a0a"|"a "|[]'.split('|'),
  );
  const rate = fc.oneof(fc.double({ min: 0, max: 1, noNaN: true }).map(String), fc.stringMatching(/^0\.\d{1,20}$/));
  const amount = fc.oneof(rate, fc.stringMatching(/^[1-9]\d{0,12}(\.\d{1,6})?$/));
  const text = fc.oneof(
    fc.stringMatching(/^a{0,20}[ab]{1,3}$/),
    fc.string({ unit: 'grapheme', maxLength: 45, size: 'medium' }),
  );
  const [share, money, name] = [rate, amount, text.map((one) => JSON.stringify(one))].map((arbitrary) =>
    fc.oneof({ arbitrary, weight: 30 }, { arbitrary: odd, weight: 1 }),
  );
  const fields = { unit_id: name, category: name, advertiser_id: name, bid: money, pctr: share, budget_left: money };
  const candidate = fc
    .record(fields, { requiredKeys: ['unit_id', 'bid', 'pctr'] })
    .map((ad) => `{${Object.entries(ad).map(([key, value]) => `"${key}":${value}`)}}`);
  const lists = fc.sample(fc.array(candidate, { minLength: 1, maxLength: 4 }), { seed: 1, numRuns: 2000 });
  const taken = lists.filter((list) => agrees(`{"id":"r","slots":1,"candidates":[${list}]}`));
  expect(taken.length).toBeGreaterThan(500);
});

test('and so is a body with any one byte changed, added or cut, or with its end cut off', () => {
  const body = Buffer.from(JSON.stringify(usual(2)));
  const changes = [[], ...[...Buffer.from('"\\ ,:.-0e{}]\n\0'), 0xff].map((byte) => [byte])];
  let taken = 0;
  for (let at = 0; at < body.length; at++) {
    expect(agrees(body.subarray(0, at))).toBe(false);
    for (const change of changes) {
      for (const cut of [0, 1]) {
        taken += Number(agrees(Buffer.concat([body.subarray(0, at), Buffer.from(change), body.subarray(at + cut)])));
      }
    }
  }
  expect(taken).toBeGreaterThan(1000);
});
