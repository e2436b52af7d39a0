import { strToU8, zipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { formatDay, NO_PLANNED_END } from '../../../lib/base/day.ts';
import { read } from './read.ts';

/** Joins lines into a file. A cell "D" is a day, and "E" the day after it. */
const file = (...lines: string[]) =>
  lines
    .join('\n')
    .replace(/(?<=^|,)D(?=[, |T]|$)/gm, '2026-05-04')
    .replace(/(?<=^|,)E(?=[, |T]|$)/gm, '2026-05-05');

test.each([
  [
    'Reddit',
    file('account_id,campaign_id,date,ecpm,impressions,spend', '5,8,D,3000000,2000,6000000'),
    { platform: 'reddit', cost: 6 },
  ],
  [
    'Reddit, already divided',
    file('account_id,campaign_id,date,ecpm,impressions,spend', '5,8,D,3.1,2000,6.25'),
    { cost: 6.25 },
  ],
  [
    'Snapchat by hour',
    file('ad_squad_id,date,swipes,spend', 'q,D 09:00:00,3,1500000', 'q,D 10:00:00,2,500000'),
    { platform: 'snapchat', cost: 2, last_day: '2026-05-04' },
  ],
  [
    'Snapchat from Airbyte',
    file('id,start_time,end_time,swipes,spend', 'q,DT00:00:00.000-07:00,ET00:00:00.000-07:00,3,1500000'),
    { cost: 1.5, first_day: '2026-05-04' },
  ],
  ['X', file('line_item_id,date,billed_charge_local_micro', 'k,D 07:00:00,4250000'), { platform: 'x', cost: 4.25 }],
  [
    'the AdWords API',
    file(
      'ADGROUP_PERFORMANCE_REPORT (May 4; 2026)',
      'Day,Campaign,Cost,Total conv. value',
      'D,Tea,3100000,12.5',
      'Total,--,3100000,12.5',
    ),
    { records: [{ cost: 3.1, revenue: 12.5 }], warnings: [] },
  ],
  [
    "Fivetran's Google",
    file('date,ad_network_type,base_campaign,id,cost_micros', 'D,SEARCH,customers/1/campaigns/8,8,9000000'),
    { platform: 'google', rows: [['2026-05-04', '8', 9]] },
  ],
  [
    "Fivetran's Apple",
    file('date,id,local_spend_amount,local_spend_currency,taps', 'D,8,2.5,GBP,4'),
    { records: [{ cost: 2.5, currency: 'GBP', clicks: 4 }] },
  ],
  [
    "Fivetran's Meta",
    file('ad_id,date,inline_link_clicks,spend,_fivetran_deleted', '8,D,4,2,false', '9,D,1,7,TRUE'),
    { records: [{ clicks: 4 }], left_out: { excluded: 1 } },
  ],
  [
    "Airbyte's Google",
    file('campaign_id,segments_date,metrics_cost_micros,metrics_clicks', '8,D,2000000,3'),
    { records: [{ cost: 2, clicks: 3 }] },
  ],
  [
    'Microsoft by hour',
    file('TimePeriod,CampaignId,Spend', 'D|22,8,1.25', 'D|23,8,2'),
    { cost: 3.25, last_day: '2026-05-04' },
  ],
  [
    'Meta in Korean',
    file('보고 시작,보고 종료,광고 세트 이름,지출 금액 (KRW),구매,구매 전환값,클릭(전체)', 'D,D,가을,7000,2,41000,6'),
    { currency: 'KRW', records: [{ clicks: 6, conversions: 2, revenue: 41000 }] },
  ],
  [
    'Naver',
    file('일별,캠페인,"총비용(VAT포함,원)"', '2026.05.04.,가을,"7,700"'),
    { platform: 'naver', cost: 7700, currency: 'KRW' },
  ],
  ['TikTok in Japanese', file('日付,キャンペーン名,消費額', 'D,秋,640'), { platform: 'tiktok', cost: 640 }],
  [
    'accounts',
    file('Customer ID,Account name,Day,Cost,Impr.', '1-2,North,D,3,90', '3-4,South,D,4,80'),
    { records: [{ unit_id: '1-2', unit_name: 'North' }, { unit_id: '3-4' }] },
  ],
  ['one unnamed account', file('Day,Ad name,Amount spent (EUR)', 'D,,3', 'E,,4'), { units: 1, cost: 7 }],
  [
    'rates',
    file('Date;Currency;Exchange rate', '04.05.2026;sek;0,0885'),
    { kind: 'rates', records: [{ currency: 'SEK', rate: 0.0885 }] },
  ],
])('a table of %s is read with no options', async (_, content, expected) => {
  expect(await read(content)).toMatchObject({ rejected: 0, ...expected });
});

test.each([
  [
    'micros under a plain name',
    file('date,unit_id,cost,impressions', 'D,u,7000000,900'),
    '--divide 1000000',
    { divide: ['1000000'] },
    { cost: 7 },
  ],
  [
    'micros beside plain sales',
    file('date,unit_id,cost,clicks,revenue', 'D,u,7000000,9,30'),
    '--divide cost=1000000',
    { divide: ['cost=1e6'] },
    { records: [{ cost: 7, revenue: 30 }] },
  ],
  [
    'whole costs where micros are usual',
    file('campaign_id,date,swipes,spend,impressions', '8,D,5,12,4000'),
    '--divide 1',
    { divide: ['1'] },
    { cost: 12 },
  ],
  [
    'totals for a period',
    file(
      '"Report Start: May 4, 2026"',
      '"Report End: July 9, 2026"',
      'Start Date (in UTC),Campaign ID,Total Spent',
      '5/4/2026,8,700',
    ),
    'totals for 2026-05-04 to 2026-07-09',
    { daily: true },
    { first_day: '2026-05-04' },
  ],
  [
    'totals by month',
    file(
      'May 4 2026',
      '2026-05-04 - 2026-06-30',
      'Start Date (in UTC),Campaign ID,Total Spent',
      'D,8,7',
      '2026-06-01,8,9',
    ),
    'months',
    { daily: true },
    { cost: 16 },
  ],
  [
    'micros whose impressions are cheap',
    file('Day,Campaign,Cost,Impressions,Clicks', 'D,a,2500000,30000,40'),
    '62,500.00 for each click',
    { divide: ['1000000'] },
    { cost: 2.5 },
  ],
  [
    'micros of yen',
    file('Day,Campaign,Cost (JPY),Impressions', 'D,a,1250000000,30000'),
    'JPY for each impression',
    { divide: ['1000000'] },
    { cost: 1250 },
  ],
  [
    'micros and no counts',
    file('Day,Campaign,Cost', 'D,a,93210000'),
    'for each row',
    { divide: ['1000000'] },
    { cost: 93.21 },
  ],
  [
    'currencies under an unknown name',
    file('Day,Campaign,Cost,Billed in', 'D,a,12,EUR', 'D,b,100,SEK'),
    '"Billed in" holds currencies',
    { map: ['currency=Billed in'] },
    { costs: { EUR: 12, SEK: 100 } },
  ],
  [
    'ids cut to 15 digits',
    file('Day,Campaign ID,Note,Cost', 'D,238470000000001000,a,1'),
    'rounded the ids',
    { map: ['unit_id=Note'] },
    { units: 1 },
  ],
  [
    'units that we do not recognise',
    file('Day,Offer,Amount spent', 'D,a,1', 'D,b,2'),
    '--map unit_id=',
    { map: ['unit_id='] },
    { units: 1, cost: 3 },
  ],
])('a file with %s is refused until an option settles it', async (_, content, message, options, expected) => {
  await expect(read(content)).rejects.toThrow(message);
  expect(await read(content, options)).toMatchObject(expected);
});

test('a cost in cents is not stored as it is written', async () => {
  const content = file('Day,Campaign,spendCents', 'D,a,1250');
  const map = ['cost=spendCents'];
  await expect(read(content, { map })).rejects.toThrow('--divide 100');
  expect(await read(content, { map, divide: ['100'] })).toMatchObject({ cost: 12.5 });
});

test('rates that name two currencies are read only if they lead into the reporting currency', async () => {
  const readRates = (column, code) =>
    read(file(`date,currency,${column},rate`, `D,SEK,${code},0.09`), { reportingCurrency: 'EUR' });
  await expect(readRates('base', 'EUR')).rejects.toThrow('may be inverted');
  await expect(readRates('to', 'USD')).rejects.toThrow('into another currency');
  expect((await readRates('to', 'EUR')).records).toEqual([{ date: '2026-05-04', currency: 'SEK', rate: 0.09 }]);
});

test('a campaign for reach may pay a fortune for its one click', async () => {
  expect(await read(file('Day,Campaign,Cost,Impressions,Clicks', 'D,a,9000,2000000,1'))).toMatchObject({ cost: 9000 });
});

test.each([
  ["Fivetran's history mode", '_fivetran_active', 'false', 'true'],
  ["Fivetran's soft deletes in Postgres", '_fivetran_deleted', 't', 'f'],
  ["Stitch's appended batches", '_sdc_batched_at', 'D 23:00:00', 'E 23:00:00'],
])('in %s, a replaced row does not count', async (_, column, replaced, current) => {
  const content = file(`date,campaign_id,spend,${column}`, `D,7,10,${replaced}`, `D,7,12,${current}`);
  expect(await read(content)).toMatchObject({ cost: 12 });
});

test("the dotted keys inside Airbyte's raw records are read", async () => {
  const data = { 'campaign.id': 7, 'segments.date': '2026-05-04', 'metrics.cost_micros': 3_000_000 };
  const record = { _airbyte_extracted_at: '2026-05-05T01:00:00Z', _airbyte_data: data };
  expect((await read(JSON.stringify(record))).rows).toEqual([['2026-05-04', '7', 3]]);
});

test('a README beside the report in a zip is passed over', async () => {
  const archive = zipSync({ 'README.txt': strToU8('Thanks.'), 'a.csv': strToU8(file('Day,Campaign,Cost', 'D,a,4')) });
  expect(await read(archive)).toMatchObject({ cost: 4 });
});

test('a high price is plausible in a small currency', async () => {
  expect(await read(file('Day,Campaign,Cost (VND),Impressions', 'D,a,900000,1000'))).toMatchObject({ cost: 900_000 });
});

test.each([
  [['"May 1, 2026 - May 9, 2026"'], '2026-05-09'],
  [['1 de maio de 2026 - 9 de maio de 2026'], '2026-05-09'],
  [['Range: 2026-05-01 - 2026-05-31', 'Data as of: 2026-05-07 10:00'], '2026-05-06'],
  [['"May 1, 2026 - May 4, 2026"'], null],
])('under the title %j, an export covers the days through %s', async (titles, day) => {
  expect((await read(file(...titles, 'Day,Campaign,Cost', 'D,a,1'))).covers_through).toBe(day);
});

describe('appended extractions', () => {
  const HEADER = '_airbyte_extracted_at,campaign_id,ad_id,campaign_name,impression_kind,date,spend';

  test('count the newest of each row, even if it was renamed or has been deleted since', async () => {
    const rows = ['2026-05-06T01:00:00Z,8,1,New,x,D,11', 'ET01:00:00Z,8,1,Old,x,D,10', 'ET01:00:00Z,8,2,Old,x,D,100'];
    expect(await read(file(HEADER, ...rows))).toMatchObject({
      cost: 111,
      left_out: { 'older version': 1 },
      skipped: [],
    });
  });

  test('keep the parts of an unknown breakdown, and drop a row that one extraction repeats', async () => {
    const rows = ['ET01:00:00Z,8,1,a,feed,D,1', 'ET01:00:02Z,8,1,a,story,D,20', 'ET01:00:09Z,8,1,a,story,D,20'];
    expect(await read(file(HEADER, ...rows))).toMatchObject({ cost: 21 });
  });

  test("of the user's own are told apart by the columns that they name", async () => {
    const content = file('date,unit_id,slot,load,cost', 'D,u,1,1,5', 'D,u,2,1,70', 'D,u,1,2,6');
    expect(await read(content, { versionColumn: 'load', rowKey: ['date', 'unit_id', 'slot'] })).toMatchObject({
      cost: 76,
    });
  });
});

test.each([
  ['a column', file('Day,Campaign,Currency,Cost', 'D,a,nok,1'), {}, 'NOK'],
  ['its name', file('Day,Campaign,Currency,Cost', 'D,a,US Dollar,1'), {}, 'USD'],
  ["the cost's name", file('date,campaign_id,currency,spend_eur', 'D,8,GBP,1'), {}, 'EUR'],
  ['a title', file('Currency: CHF', 'Day,Campaign,Cost', 'D,a,1'), {}, 'CHF'],
  ['a sign', file('Day,Campaign,Cost', 'D,a,0', 'D,b,£1'), {}, 'GBP'],
  ['a sign that the store has too', file('Day,Campaign,Cost', 'D,a,$1'), { reportingCurrency: 'CAD' }, 'CAD'],
  ['an option', file('Day,Campaign,Cost', 'D,a,1'), { currency: 'pln' }, 'PLN'],
])('the currency is taken from %s', async (_, content, options, currency) => {
  expect(new Set((await read(content, options)).records.map((record) => record.currency))).toEqual(new Set([currency]));
});

test('several currencies are totalled apart, and --currency counts the rows that it leaves out', async () => {
  const content = file('Day,Campaign,Currency,Cost', 'D,a,SEK,90', 'D,b,EUR,2', 'E,a,SEK,10');
  expect(await read(content)).toMatchObject({ cost: null, costs: { SEK: 100, EUR: 2 } });
  expect(await read(content, { currency: 'EUR' })).toMatchObject({
    cost: 2,
    left_out: { 'other currency': 2 },
    skipped: [],
  });
});

test('a converted cost is preferred, and sales that are not converted are not read beside it', async () => {
  const header = 'Day,Campaign,Currency code,Cost,Conv. value,Cost (Converted currency),Converted currency code';
  const { records } = await read(file(header, 'D,a,DKK,70,300,10,USD'));
  expect(records).toMatchObject([{ cost: 10, currency: 'USD', revenue: null }]);
});

test('signals are numbers, percentages or answers', async () => {
  const content = 'date;unit_id;cost;Tickets;Share;Declined\n2026-05-04;u;1,5;2;12,5 %;Ja\n2026-05-04;v;1;;< 10%;no';
  const { records } = await read(content, { signals: ['tickets', 'Share', 'Declined'] });
  expect(records.map(({ signals }) => signals)).toEqual([
    { tickets: 2, Share: 0.125, Declined: 1 },
    { Share: 0.1, Declined: 0 },
  ]);
});

test('an empty planned end removes the plan, and a file without the column keeps it', async () => {
  expect((await read(file('date,unit_id,cost,end_date', 'D,u,1,'))).records[0].end_date).toBe(
    formatDay(NO_PLANNED_END),
  );
  expect((await read(file('date,unit_id,cost', 'D,u,1'))).records[0].end_date).toBeNull();
});

describe('a change history', () => {
  const listChanges = ({ records }) =>
    records.map((each) => [each.unit_id, each.target, each.action, each.old_value, each.new_value]);

  test('of Google is read from its sentences', async () => {
    const changes = [
      '1 campaign active\n  Status changed from paused to active',
      '2 phrase match keywords removed\n  budget hotel\n  hostel',
      '1 budget amount decreased\n  Tea: Budget amount changed from $1,200.00 to $80.00',
      '1 keyword max. CPC increased\n  [from oslo to rome]: Max. CPC changed from $0.40 to $0.45',
    ];
    const rows = changes.map((change) => `"May 4, 2026, 3:00:00 PM",me,Tea,,"${change}"`);
    const result = await read(
      file('Date & time,User,Campaign,Ad group,Changes', ...rows, '"May 4, 2026, 4:00:00 PM",me,,,Label added'),
    );
    expect(listChanges(result)).toEqual([
      ['Tea', 'unit', 'resume', null, null],
      ['Tea', 'tag', 'delete', null, null],
      ['Tea', 'budget', 'change', 1200, 80],
      ['Tea', 'tag', 'change', 0.4, 0.45],
    ]);
    expect(result).toMatchObject({ rejected: 0, left_out: { excluded: 1 } });
  });

  test("of Amazon is read from its codes, without Amazon's own changes", async () => {
    const rows = [
      'KEYWORD,k,BID_AMOUNT,1.1,0.9,false',
      'CAMPAIGN,c,STATUS,ENABLED,PAUSED,false',
      'CAMPAIGN,c,BUDGET_AMOUNT,5,9,true',
    ];
    const header = 'time,campaignId,eventSourceType,eventSourceId,type,from,to,isSystemEvent';
    expect(listChanges(await read(file(header, ...rows.map((row) => `1777900000000,c,${row}`))))).toEqual([
      ['c', 'tag', 'change', 1.1, 0.9],
      ['c', 'unit', 'pause', null, null],
    ]);
  });

  test('in words of its own is translated, and an unknown word is quoted as it was typed', async () => {
    const content = file('time,unit_id,target,action', 'D 09:00,u,Gebot,Erhöht', 'D 10:00,u,Gebot,Neu (Entwurf)');
    const result = await read(content, { translate: ['target:gebot=tag', 'action:Erh*=change'] });
    expect(listChanges(result)).toEqual([['u', 'tag', 'change', null, null]]);
    expect(result.errors[0].reason).toContain('"Neu (Entwurf)"');
  });
});
