/** Our own parsers give the right value or a clear refusal, and never crash or hang. FUZZ=100 runs 100 times as long. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DAY_MS, formatTime } from '../../../lib/base/day.ts';
import { UserError } from '../../../lib/base/errors.ts';
import { formatCsvLine } from '../../../lib/base/spreadsheet.ts';
import { getTimeZone } from '../../../lib/base/time-zone.ts';
import { parseDate } from '../../../lib/ingest/files/cells/dates.ts';
import { detectDecimalMark, parseAmount, parsePlainNumber } from '../../../lib/ingest/files/cells/numbers.ts';
import { parseJson } from '../../../lib/records/json.ts';
import { joinIds } from '../../../lib/records/mapping.ts';
import { recordReader } from '../../../lib/records/reader.ts';
import { readInstant } from '../../../lib/records/values.ts';
import { actionSchema, auctionLogSchema, reportSchema } from '../../../schemas/generated.ts';
import { read, workbook } from './read.ts';

const runs = (count: number) => ({ seed: 1, numRuns: count * Number(process.env.FUZZ ?? 1) });
const holds = (count: number, ...parts) => fc.assert(fc.property(...parts), runs(count));
const holdsAsync = (count: number, ...parts) => fc.assert(fc.asyncProperty(...parts), runs(count));

const instant = fc.integer({ min: Date.UTC(2001, 0), max: Date.UTC(2025, 0) });
const cents = fc.integer({ min: -1e11, max: 1e11 }).map((amount) => amount / 100);
const textOf = (...parts: string[]) => fc.string({ unit: fc.constantFrom(...parts), maxLength: 12 });
const name = textOf(...'ab7 ,;"\'\n\t|é夏😀').map((text) => `u${text}.`);

test('an amount is read back as any locale writes it', () => {
  const locale = fc.constantFrom('en-US', 'en-IN', 'de-DE', 'de-CH', 'fr-FR', 'pt-BR', 'sv-SE', 'pl-PL', 'nl-NL');
  const currency = fc.constantFrom('USD', 'EUR', 'BRL', 'INR', 'SEK', 'PLN', 'CHF');
  const currencySign = fc.constantFrom('standard', 'accounting');
  const currencyDisplay = fc.constantFrom('narrowSymbol', 'code');
  holds(300, cents, locale, fc.record({ currency, currencySign, currencyDisplay }), (amount, language, options) => {
    const mark = (0.5).toLocaleString(language).includes(',') ? 'comma' : 'point';
    const text = amount.toLocaleString(language, { style: 'currency', ...options });
    expect([parseAmount(text)[mark], detectDecimalMark(text)], text).toEqual([amount, mark]);
  });
});

test('the fast way to read a number agrees with Number', () => {
  holds(1000, fc.string({ unit: fc.constantFrom(...'0123456789.'), minLength: 1, maxLength: 20 }), (text) => {
    expect(parsePlainNumber(text)).toBe(/^\d+\.?\d*$/.test(text) ? Number(text) : -1);
  });
});

test('a date is read back as any locale writes it', () => {
  const orders = { 'en-US': 'mdy', 'en-GB': 'dmy', de: 'dmy', fr: 'dmy', es: 'dmy', it: 'dmy', ja: 'ymd', ko: 'ymd' };
  const style = fc.constantFrom('short', 'medium', 'long', 'full');
  holds(300, instant, fc.constantFrom(...Object.keys(orders)), style, (at, language, dateStyle) => {
    const text = new Date(at).toLocaleDateString(language, { dateStyle, timeZone: 'UTC' });
    const spelled = parseDate(text);
    expect(spelled?.[orders[language]] ?? spelled, text).toBe(new Date(at).toISOString().slice(0, 10));
  });
});

test("a time is read back from UTC and from the account's clocks", () => {
  const zones = fc.constantFrom('UTC', 'America/New_York', 'Australia/Lord_Howe', 'Asia/Kathmandu');
  holds(300, instant, zones, (at, timeZone) => {
    const clock = (time: number) => new Date(time).toLocaleString('sv', { timeZone });
    expect(formatTime(at)).toBe(new Date(at).toISOString());
    expect(readInstant(formatTime(at), getTimeZone(timeZone))).toBe(at);
    expect(clock(readInstant(clock(at), getTimeZone(timeZone)))).toBe(clock(at));
    expect(getTimeZone(timeZone).dayAt(at) * DAY_MS).toBe(Date.parse(clock(at).slice(0, 10)));
  });
});

test('JSON is read as JSON.parse reads it, but for long integers, and what is no JSON stays so', () => {
  holds(300, fc.json(), fc.bigInt({ min: 10n ** 15n, max: 10n ** 25n }), (text, id) => {
    fc.pre(!/\d{16}/.test(text.replace(/\.\d+/g, '')));
    expect(parseJson(`[${id},${text}]`)).toEqual([String(id), JSON.parse(text)]);
    expect(() => parseJson(`{"a":${id},${id}:1}`)).toThrow(SyntaxError);
  });
});

test('different parts never join into one id', () => {
  const seen = new Map();
  const part = textOf('a', ' ', '/', ' / ').map((text) => text.trim());
  holds(3000, part, part, (...parts) => {
    const id = joinIds(parts);
    expect(seen.get(id) ?? parts).toEqual(parts);
    seen.set(id, parts);
  });
});

test('any value in any field of a record is taken or refused, and what was taken reads the same again', () => {
  const odd = fc.anything({ withBigInt: true, withDate: true, withNullPrototype: true, withTypedArray: true });
  const value = fc.oneof(odd, textOf('2026-01-31', 'T', '00', '23', ':', '59', '.', '+', '-', 'Z', '9', 'e'));
  const time = '2026-01-01T00:00:00Z';
  const ad = { unit_id: 'u', bid: 1, pctr: 0.1 };
  for (const [schema, valid] of [
    [reportSchema, { date: '2026-01-01', unit_id: 'u', cost: 1 }],
    [actionSchema, { time, unit_id: 'u', target: 'tag', action: 'add' }],
    [auctionLogSchema, { id: 'r', time, slots: 1, candidates: [ad], shown: [] }],
  ]) {
    const readRecord = recordReader(schema, { timeZone: 'Europe/Berlin' });
    holds(1000, fc.constantFrom(...schema.fields), value, (field, given) => {
      let record: unknown;
      try {
        record = readRecord({ ...valid, [field.name]: given });
      } catch (error) {
        expect(error).toBeInstanceOf(UserError);
        return void expect(error.message).toContain(field.name);
      }
      expect(readRecord(record)).toEqual(record);
    });
  }
});

const rows = fc.array(
  fc.tuple(
    instant.map((at) => new Date(at).toISOString().slice(0, 10)),
    name,
    cents,
  ),
  { minLength: 1, maxLength: 5 },
);
const HEADER = ['date', 'unit_id', 'cost'];
const quoted = (cell: unknown) => `"${String(cell).replaceAll('"', '""')}"`;
const WRITERS = [
  ...[...',;\t|'].map((mark) => (table) => [HEADER, ...table].map((row) => row.map(quoted).join(mark)).join('\r\n')),
  (table) => [HEADER, ...table].map(formatCsvLine).join(''),
  (table) => table.map(([date, unit_id, cost]) => JSON.stringify({ date, unit_id, cost })).join('\n'),
  (table) => workbook({ Data: [HEADER, ...table] }),
];

test('rows are read back from every format', () =>
  holdsAsync(40, rows, fc.constantFrom(...WRITERS), async (table, write) => {
    expect(await read(write(table), { daily: true })).toMatchObject({ rows: table, rejected: 0 });
  }));

test('a damaged file is refused in words, or every row of it is accounted for', () => {
  const junk = fc.oneof(
    fc.uint8Array({ maxLength: 4 }),
    textOf(...'",;\n\r\0{}[]:1.-', 'Total', 'null', 'e999').map((text) => Buffer.from(text)),
  );
  const cuts = fc.array(fc.tuple(fc.nat(), fc.nat(8), junk), { minLength: 1, maxLength: 3 });
  return holdsAsync(100, rows, fc.constantFrom(...WRITERS), cuts, async (table, write, damage) => {
    let bytes = Buffer.from(write(table));
    for (const [place, length, put] of damage) {
      const at = place % (bytes.length + 1);
      bytes = Buffer.concat([bytes.subarray(0, at), put, bytes.subarray(at + length)]);
    }
    const outcome = await read(bytes).catch((error) => error);
    if (outcome instanceof Error) {
      expect(outcome).toBeInstanceOf(UserError);
      expect(outcome.message).not.toMatch(/Cannot read prop|is not a function|not iterable|Invalid time/);
    } else expect(outcome.read).toBe(outcome.records.length + outcome.rejected);
  });
});

test('a very long run of one pattern, wherever it stands, causes no hang', () => {
  const files = [
    'Day,Campaign,Cost,Note\n01/02/2026,a,"1,234",n\n13/02/2026,b,2.5,n\n',
    '{"date":"2026-01-02","unit_id":"a","cost":1}\n',
  ];
  const pattern = fc.string({ unit: fc.constantFrom(...'1 ,.-(T:a$/\\"\r[é'), minLength: 1, maxLength: 2 });
  return holdsAsync(15, fc.constantFrom(...files), fc.nat(), pattern, async (file, place, repeated) => {
    const at = place % file.length;
    const outcome = await read(file.slice(0, at) + repeated.repeat(500_000) + file.slice(at)).catch((error) => error);
    expect(outcome instanceof UserError || outcome.read >= 0).toBe(true);
  });
});
