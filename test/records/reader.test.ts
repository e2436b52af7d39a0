import { describe, expect, test } from 'vitest';
import { parseJson } from '../../lib/records/json.ts';
import { toJsonSchema } from '../../lib/records/json-schema.ts';
import { parseMapping } from '../../lib/records/mapping.ts';
import { recordReader } from '../../lib/records/reader.ts';
import { toMicros } from '../../lib/records/values.ts';
import { actionSchema, reportSchema } from '../../schemas/generated.ts';

const report = { date: '2026-03-01', unit_id: 'u1', cost: 1.5 };
const action = { time: '2026-03-01T10:00:00Z', unit_id: 'u1', target: 'tag', action: 'add' };
const readReport = recordReader(reportSchema);

describe('a record', () => {
  test('has its text made numbers, its ids made text and its gaps made null', () => {
    const read = readReport({ date: '2026-03-01', unit_id: 7, cost: ' 33.30', clicks: '', other: 1 });
    expect(read).toMatchObject({ date: '2026-03-01', unit_id: '7', cost: 33.3, clicks: null, revenue: null });
    expect(read).not.toHaveProperty('other');
    expect(toMicros(read.cost)).toBe(33_300_000);
  });

  test.each([' u1', 'u1\t', '\u00a0u1', 'u1\ufeff', 'u1'])('has the blanks around %j trimmed', (unit_id) => {
    expect(readReport({ ...report, unit_id }).unit_id).toBe('u1');
  });

  test.each([
    [{ date: '2026-02-31' }, 'date: "2026-02-31" is not a date'],
    [{ date: '2999-01-01' }, 'date: "2999-01-01" is after today'],
    [{ cost: '0x10' }, 'cost: "0x10" is not a number'],
    [{ cost: Number.NaN }, 'cost: NaN is not a number'],
    [{ cost: 1e15 }, 'is above'],
    [{ clicks: -1 }, 'clicks: -1 is below 0'],
    [{ unit_id: ' ' }, 'unit_id is missing'],
    [{ unit_id: 2 ** 60 }, 'has lost digits'],
  ])('with %o is refused', (change, message) => {
    expect(() => readReport({ ...report, ...change })).toThrow(message);
  });

  test('may be untidy: a refund, part of a conversion, an end that is ahead or never', () => {
    const untidy = { cost: -4, conversions: 0.5, end_date: '2099-01-01' };
    expect(readReport({ ...report, ...untidy })).toMatchObject(untidy);
    expect(readReport({ ...report, end_date: '9999-12-31' }).end_date).toBe('2149-06-05');
  });

  test('keeps every digit of a long id in JSON', () => {
    const raw = parseJson(
      '{"date":"2026-03-01","cost":0.12345678901234567,"unit_id": 120210000000000001,"owner":"a:1234567890123456"}',
    );
    expect(readReport(raw)).toMatchObject({ unit_id: '120210000000000001', owner: 'a:1234567890123456' });
  });

  test('is found through a mapping, with nested paths, joined ids and micros', () => {
    const mapping = parseMapping(['date=segments.date', 'unit_id=campaign.id+group', 'cost=metrics.cost_micros']);
    const raw = {
      segments: { date: 20260301 },
      campaign: { id: 5n },
      group: 'g',
      metrics: { cost_micros: '33300000' },
    };
    expect(recordReader(reportSchema, { mapping })(raw)).toMatchObject({ ...report, unit_id: '5 / g', cost: 33.3 });
  });

  test('names the item of a list that is wrong', () => {
    const item = { type: 'record', name: 'Item', fields: [{ name: 'bid', type: 'double', minimum: 0 }] };
    const fields = [{ name: 'items', type: { type: 'array', items: item }, maxItems: 2 }];
    const read = recordReader({ type: 'record', name: 'List', fields });
    expect(() => read({ items: [{ bid: 1 }, { bid: -1 }] })).toThrow('items[1].bid: -1 is below 0');
    expect(() => read({ items: [{}] })).toThrow('items[0].bid is missing');
    expect(() => read({ items: [{}, {}, {}] })).toThrow('items: 3 items are more than the limit of 2');
  });
});

describe('in New York', () => {
  const timeZone = 'America/New_York';

  test.each([
    ['2026-01-15 09:30', '2026-01-15T14:30:00.000Z'],
    ['2026-07-15T09:30:00.25', '2026-07-15T13:30:00.250Z'],
    ['2026-03-08T03:30:00', '2026-03-08T07:30:00.000Z'],
    ['2026-11-01T01:30:00', '2026-11-01T05:30:00.000Z'],
    ['2026-01-15T09:30:00+05:30', '2026-01-15T04:00:00.000Z'],
    [1768469400, '2026-01-15T09:30:00.000Z'],
    [1768469400000000n, '2026-01-15T09:30:00.000Z'],
  ])('%s is %s', (time, expected) => {
    expect(recordReader(actionSchema, { timeZone })({ ...action, time }).time).toBe(expected);
  });

  test.each([
    ['2026-03-02T03:00:00Z', '2026-03-01'],
    ['2026-03-02T00:00:00Z', '2026-03-02'],
    ['2026-03-02 19:00:00', '2026-03-02'],
    ['2026-03-02T19:00:00-05:00', '2026-03-02'],
    ['2026-03-02T00:00:00+01:00', '2026-03-02'],
  ])('a report dated %s is for %s', (date, expected) => {
    expect(recordReader(reportSchema, { timeZone })({ ...report, date }).date).toBe(expected);
  });
});

test('the JSON Schema of a report requires its date, unit and cost', () => {
  expect(toJsonSchema(reportSchema)).toMatchObject({
    required: ['date', 'unit_id', 'cost'],
    properties: { date: { format: 'date' }, clicks: { anyOf: [{ type: 'null' }, { type: 'number', minimum: 0 }] } },
  });
});

test("an action's target may be a name of the user's own, but not a misspelt built-in one", () => {
  const readTarget = (target) =>
    recordReader(actionSchema)({ time: '2026-03-01T10:00Z', unit_id: 'u', target, action: 'change' }).target;
  expect(['Target ROAS', 'target_roas', ' Budget', 'age'].map(readTarget)).toEqual([
    'target_roas',
    'target_roas',
    'budget',
    'age',
  ]);
  expect(() => readTarget('budgets')).toThrow('target: "budgets" looks like a misspelling of budget');
  expect(() => readTarget('0.5')).toThrow('is not a name');
});
