import { existsSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { formatDay, NO_PLANNED_END } from '../../../lib/base/day.ts';
import { parsePlainNumber } from '../../../lib/ingest/files/cells/numbers.ts';
import { read, workbook } from './read.ts';

const days = (...dates: string[]) => `Day,Campaign,Cost\n${dates.map((date) => `"${date}",a,1`).join('\n')}`;
const costs = (...cells: string[]) =>
  `Day\tCampaign\tCost\n${cells.map((cell) => `2026-03-01\ta\t${cell}`).join('\n')}`;

describe('an export', () => {
  test('of Google loses its titles and totals, dated or not, but no campaign that only sounds like one', async () => {
    const result = await read(`Campaign report
"March 1, 2026 - March 2, 2026"
Campaign,Day,Start date,Currency code,Last year spend,Cost,Impr.,Conv. value
Total Gym,2026-03-01,2025-01-01,USD,9,"1,200.50","12,000", --
Total,2026-03-01,2025-01-01,USD,9,5.00,10,7.5
Total: Account,2026-03-01, --,USD,18,"1,205.50","12,010",7.5
Total: Search, --, --,USD,18,"1,205.50","12,010",7.5
© 2026`);
    expect(result.records).toMatchObject([
      { unit_id: 'Total Gym', cost: 1200.5, impressions: 12_000, revenue: null },
      { unit_id: 'Total', cost: 5 },
    ]);
    expect(result.skipped.map(({ line, reason }) => `${line} ${reason}`)).toEqual([
      '1 title',
      '2 title',
      '6 total',
      '7 total',
      '8 footer',
    ]);
    expect(result).toMatchObject({ platform: 'google', read: 2, rejected: 0, currency: 'USD', warnings: [] });
  });

  test('of Meta loses its first row, which is a total without a label', async () => {
    const result = await read(`Reporting starts,Reporting ends,Campaign name,Amount spent (EUR),Ends
2026-03-01,2026-03-02,,7,
2026-03-01,2026-03-01,a,7,2026-04-01
2026-03-02,2026-03-02,b,,Ongoing`);
    expect(result.records).toMatchObject([
      { cost: 7, end_date: '2026-04-01' },
      { cost: 0, end_date: formatDay(NO_PLANNED_END) },
    ]);
    expect(result).toMatchObject({ platform: 'meta', rejected: 0, currency: 'EUR' });
  });

  test.each([
    'Tag,Kampagne,Kosten',
    'Berichtsstart,Kampagnenname,Ausgegebener Betrag (EUR)',
    'Jour,Nom de la campagne,Montant dépensé (EUR)',
    'DIA,CAMPANA,Coste',
    'Dia,Campanha,Custo',
    '日,キャンペーン名,消化金額 (JPY)',
    '单日,广告系列名称,已花费金额（USD）',
    '按天,推广系列ID,消耗',
    'Start Date (in UTC),Campaign Name,Total Spent',
  ])('headed %s is understood', async (header) => {
    expect((await read(`${header}\n2026-03-01,a,5`)).rows).toEqual([['2026-03-01', 'a', 5]]);
  });

  test('from an API has nested fields and micros', async () => {
    const line =
      '{"segments":{"date":"2026-03-01"},"campaign":{"id":"7","name":"a"},"metrics":{"costMicros":"33300000"}}';
    expect((await read(line)).records).toMatchObject([{ unit_id: '7', unit_name: 'a', cost: 33.3 }]);
  });

  test('is by id where it has one, unless a spreadsheet rounded it', async () => {
    const withId = (id: string) => read(`Day,Campaign,Campaign ID,Cost\n2026-03-01,a,${id},1`);
    expect((await withId('007')).records).toMatchObject([{ unit_id: '007', unit_name: 'a' }]);
    expect((await withId('1.20208E+17')).records).toMatchObject([{ unit_id: 'a' }]);
  });

  test('of several accounts keeps their equal names apart', async () => {
    const { rows } = await read('Day,Account name,Campaign,Cost\n2026-03-01,x,Brand,1\n2026-03-01,y,Brand,2');
    expect(rows.map((row) => row[1])).toEqual(['x / Brand', 'y / Brand']);
  });

  test('takes its unit from joined columns when told to', async () => {
    const { records } = await read('Day,Campaign,Ad group,Cost\n2026-03-01,a,b,1', {
      map: ['unit_id=campaign+Ad group'],
    });
    expect(records).toMatchObject([{ unit_id: 'a / b', unit_name: null }]);
  });

  test('has no planned end in an end date that only repeats the day', async () => {
    const { records } = await read('Date,End date,Campaign,Cost\n2026-03-01,2026-03-01,a,1');
    expect(records).toMatchObject([{ end_date: null }]);
  });

  test.each([
    ["Meta's pivot table", 'Day,Campaign name,Age,Amount spent\nD,All,All,3\nD,a,All,3\nD,a,18-24,1\nD,a,25-34,2'],
    ["Excel's subtotals", 'Day,Campaign,Cost\nD,a,1\nD,a,2\n,a Total,3\nD Total,,3'],
    ['the total of a single campaign', 'Day,Campaign,Cost\nD,a,3\nD,Total,3'],
  ])('with %s counts its cost once', async (_, text) => {
    const result = await read(text.replaceAll('\nD', '\n2026-03-01'));
    expect(result).toMatchObject({ cost: 3, units: 1, rejected: 0 });
  });

  test('with totals above their parts is not counted twice', async () => {
    const text = 'Day,Campaign,Cost\n2026-03-01,Total,3\n2026-03-01,a,1\n2026-03-01,b,2';
    await expect(read(text)).rejects.toThrow('named like a total');
  });

  test('of a manager account is in one currency once its cost is converted', async () => {
    const text =
      'Day,Campaign,Currency code,Cost,Cost (Converted currency)\n2026-03-01,a,EUR,1,2\n2026-03-01,b,USD,3,3';
    expect(await read(text, { map: ['cost=Cost (Converted currency)'] })).toMatchObject({ cost: 5 });
  });

  test('warns when its rows cost more than its own total', async () => {
    const { warnings } = await read('Day,Campaign,Ad group,Cost\n2026-03-01,a,All,5\n2026-03-01,a,b,5\nTotal,,,5');
    expect(warnings).toEqual([expect.stringContaining('subtotals')]);
  });
});

test.each([
  [
    ['1.234,50', '2.000'],
    [1234.5, 2000],
  ],
  [
    ['2,000', '1,234.50'],
    [2000, 1234.5],
  ],
  [
    ['1\u202f234,5 €', '(12,50)', '--'],
    [1234.5, -12.5, 0],
  ],
  [
    ['5.000E+01', '2,5e1'],
    [50, 25],
  ],
  [
    ['Rs.1,23,456.5', 'Rs.0.0'],
    [123456.5, 0],
  ],
  [
    ["CHF 1'234.5", '1.5e2', '１２', '.22', '-3'],
    [1234.5, 150, 12, 0.22, -3],
  ],
])('the costs %j are %j', async (cells, expected) => {
  expect((await read(costs(...cells))).records.map(({ cost }) => cost)).toEqual(expected);
});

test.each([
  [['02/03/2026', '13/03/2026'], '2026-03-02'],
  [['3/2/26', '3/13/26'], '2026-03-02'],
  [['26/03/02', '26/03/13'], '2026-03-02'],
  [['02.03.2026', '03.03.2026'], '2026-03-02'],
  [['mar, 2 de jun. de 2026'], '2026-06-02'],
  [['Mo., 2. März 2026'], '2026-03-02'],
  [['2-Mar-26'], '2026-03-02'],
  [['2026年3月2日(月)'], '2026-03-02'],
  [['March 2nd, 2026 11:30 PM'], '2026-03-02'],
  [['46083'], '2026-03-02'],
  [['20260302'], '2026-03-02'],
])('the dates %j start on %s', async (dates, expected) => {
  expect(await read(days(...dates))).toMatchObject({ first_day: expected, rejected: 0 });
});

test('ids that were saved as decimals are the same ids', async () => {
  const { records } = await read('date,unit_id,advertiser_id,cost\n2026-03-01,1001.0,7.0,1\n2026-03-01,1.10,v2.0,1');
  expect(records).toMatchObject([
    { unit_id: '1001', advertiser_id: '7' },
    { unit_id: '1.10', advertiser_id: 'v2.0' },
  ]);
});

test('a plain number is read to the last bit', () => {
  const texts = fc.stringMatching(/^[0-9]{1,10}(\.[0-9]{1,10})?$/);
  fc.assert(
    fc.property(texts, (text) => parsePlainNumber(text) === Number(text)),
    { seed: 1, numRuns: 2000 },
  );
});

test('a date far down the file settles the order of all', async () => {
  const { first_day } = await read(days(...Array(12_000).fill('02/03/2026'), '13/03/2026'));
  expect(first_day).toBe('2026-03-02');
});

test.each([
  [
    'the order of dates',
    days('01/02/2026', '02/02/2026'),
    '--date-order mdy',
    { dateOrder: 'mdy' },
    { first_day: '2026-01-02' },
  ],
  ['the decimal mark', costs('1,234'), '--decimal comma', { decimal: 'comma' }, { cost: 1.234 }],
  ['the cost', 'Day,Campaign,Cost,Spend\n2026-03-01,a,1,2', '--map cost=', { map: ['cost=Spend'] }, { cost: 2 }],
  ['the sign', costs('1 kr', '2 kr'), '--currency SEK', { currency: 'sek' }, { cost: 3, currency: 'SEK' }],
  [
    'weekly dates',
    days('2026-03-04', '2026-03-09', '2026-03-16', '2026-03-23'),
    '--daily',
    { daily: true },
    { read: 4 },
  ],
  ['a range of days', days('2026-03-02 - 2026-03-08'), '--daily', { daily: true }, { read: 1 }],
  [
    'a long period',
    'Reporting starts,Reporting ends,Campaign,Cost\n2026-03-01,2026-03-07,a,1',
    '--daily',
    { daily: true },
    { read: 1 },
  ],
  [
    'a period whose end has an unknown name',
    'Berichtsstart,bis,Kampagne,Kosten\n2026-03-01,2026-03-07,a,1',
    '--daily',
    { daily: true },
    { read: 1 },
  ],
  [
    'the day',
    'Start date,Campaign,Cost\n2026-01-01,a,1',
    '--date',
    { date: '2026-03-01' },
    { first_day: '2026-03-01' },
  ],
  [
    'the sheet',
    workbook(
      Object.fromEntries(
        [1, 2].map((cost) => [
          `S${cost}`,
          [
            ['Day', 'Campaign', 'Cost'],
            ['2026-03-01', 'a', cost],
          ],
        ]),
      ),
    ),
    '--sheet',
    { sheet: 'S2' },
    { cost: 2 },
  ],
])('an ambiguity about %s names the option that settles it', async (_, content, option, options, expected) => {
  await expect(read(content)).rejects.toMatchObject({ code: 'ambiguous', message: expect.stringContaining(option) });
  expect(await read(content, options)).toMatchObject(expected);
});

test('an ambiguity lists its fixes as data', async () => {
  const { ambiguity } = await read(days('01/02/2026', '02/02/2026')).catch((error) => error);
  expect(ambiguity.problem).not.toContain('--');
  expect(ambiguity.fixes).toEqual([
    { option: 'date-order', value: 'dmy' },
    { option: 'date-order', value: 'mdy' },
  ]);
});

const REAL = '../shared/data/exports';

describe.skipIf(!existsSync(REAL))('a real export', () => {
  test.each([
    ['google.csv', 258, 12, '2026-06-01', '2026-06-25', 11929.18],
    ['google-long.csv', 1754, 16, '2025-09-02', '2026-06-30', 64610.08],
    ['meta.csv', 88, 5, '2026-06-01', '2026-06-25', 4035.16],
    ['pinterest.csv', 220, 3, '2026-06-18', '2026-06-24', 251.64],
    ['spotify.csv', 62, 1, '2026-05-27', '2026-06-26', 0.44],
    ['meta-total-row.xlsx', 9241, 51, '2025-12-01', '2025-12-25', 103252.94],
    ['microsoft.xlsx', 3082, 73, '2015-03-01', '2015-03-05', 149.1],
    ['amazon.csv', 182, 10, '2020-02-01', '2020-02-29', 47108.12],
    ['amazon-targeting.xlsx', 1683, 10, '2020-02-01', '2020-02-29', 47108.12],
    ['yandex.csv', 9000, 2, '2026-04-16', '2026-08-22', 19010.81],
  ])('%s adds up', { timeout: 20_000 }, async (name, rows, units, first_day, last_day, cost) => {
    expect(await read(readFileSync(`${REAL}/${name}`))).toMatchObject({
      read: rows,
      rejected: 0,
      units,
      first_day,
      last_day,
      cost,
    });
  });

  test.each(['google-portuguese-no-days.csv', 'google-utf16-no-days.csv'])('%s has no days', async (name) => {
    await expect(read(readFileSync(`${REAL}/${name}`))).rejects.toThrow('no day column');
  });
});
