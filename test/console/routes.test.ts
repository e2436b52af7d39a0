/** The routes behind the console, on a store small enough to work out by hand. */
import { parse } from 'csv-parse/sync';
import { beforeAll, expect, test } from 'vitest';
import { eventually, startServer } from '../support/server.ts';

const server = await startServer();

/** Each unit's daily cost up to the 27th of March, and after it. */
const UNITS = [
  ['u1', '=1+1', 'a1', 'Müller', 90, 10],
  ['u2', 'Boots', 'a1', 'Müller', 50, 10],
  ['u3', '100% wool', 'a2', 'Knits', 110, 10],
  ['u4', 'Steady', 'a3', 'Calm', 20, 20],
  ['u5', 'Steady too', 'a3', 'Calm', 20, 20],
  ['u6', 'Gone', 'a3', 'Calm', 30, 0],
] as const;

/** Ana hands u2 over to Ben on the 20th. */
function file(first: number, last: number): string {
  const lines = ['date,unit_id,unit_name,advertiser_id,advertiser_name,owner,cost'];
  for (let day = first; day <= last; day++) {
    for (const [id, name, advertiser, company, before, after] of UNITS) {
      const owner = id === 'u2' && day >= 20 ? 'Ben' : 'Ana';
      const date = `2025-03-${String(day).padStart(2, '0')}`;
      lines.push([date, id, name, advertiser, company, owner, day <= 27 ? before : after].join());
    }
  }
  return lines.join('\n');
}

beforeAll(async () => {
  await server.post('/v1/files?name=early.csv', file(3, 6));
  await server.post('/v1/files?name=late.csv', file(14, 30));
  await eventually(async () => expect((await server.get('/v1/at-risk')).scored[0].as_of).toBe('2025-03-30'));
});

test.each([
  ['', ['u3', 'u1', 'u2', 'u5', 'u4']],
  ['show=quiet', ['u6']],
  ['level=advertiser', ['a1', 'a2', 'a3']],
  ['search=MÜLL', ['u1', 'u2']],
  ['search=%25', ['u3']],
  ["search='", []],
  ['owner=Ana', ['u3', 'u1', 'u5', 'u4']],
  ['owner=Ben', ['u2']],
  ['level=advertiser&search=knit', ['a2']],
])('the list with "%s", read one row a page, is %j', async (filter, ids) => {
  expect((await server.all(`/v1/at-risk?limit=1&${filter}`)).map(({ id }) => id)).toEqual(ids);
});

test("an advertiser's trend adds its units up, and leaves held days unknown", async () => {
  const { items, totals } = await server.get('/v1/at-risk?level=advertiser&limit=1');
  const days = (count: number, cost: number | null) => Array(count).fill(cost);
  expect(items[0].trend).toEqual([...days(4, 140), ...days(7, null), ...days(14, 140), ...days(3, 20)]);
  expect(totals).toMatchObject({ units: 5, window_cost: 7 * 290 + 3 * 70 });
  expect((await server.get('/v1/health/data')).held).toMatchObject([{ first: '2025-03-07', last: '2025-03-13' }]);
});

test("a unit's history has a restated day once, beside its advertiser's total", async () => {
  await server.post('/v1/reports', [{ date: '2025-03-15', unit_id: 'u1', advertiser_id: 'a1', cost: 95 }]);
  const { daily, advertiser_cost } = await server.get('/v1/history/u1');
  expect([daily.cost.at(-16), advertiser_cost.at(-16)]).toEqual([95, 145]);
});

test('in the CSV a formula stays text', async () => {
  const rows = parse(await server.get('/v1/at-risk.csv?search=müller'), { columns: true, bom: true });
  expect(rows.map(({ unit_name, owner }) => [unit_name, owner])).toEqual([
    ["'=1+1", 'Ana'],
    ['Boots', 'Ben'],
  ]);
});

test('a snoozed alert opens again when its time is up, and keeps its note', async () => {
  const inbox = async (state: string) => (await server.get(`/v1/inbox?state=${state}`)).items;
  const { id } = await eventually(
    async () => (await inbox('open')).find(({ kind }) => kind === 'feed') ?? expect.fail(),
  );
  const snooze = (until?: string) =>
    server.call('POST', `/v1/inbox/${encodeURIComponent(id)}`, { state: 'snoozed', until, note: 'Asked IT' });
  expect((await snooze()).status).toBe(400);
  await snooze('2100-01-01T00:00:00Z');
  expect([await inbox('open'), await inbox('snoozed')]).toMatchObject([[], [{ id }]]);
  await snooze('2020-01-01T00:00:00+02:00');
  expect([await inbox('open'), await inbox('snoozed')]).toMatchObject([[{ id, note: 'Asked IT' }], []]);
});

test('a file that cannot be read is named as its sender named it', async () => {
  const { status, body } = await server.call('POST', '/v1/files?name=notes/empty.csv', '');
  expect([status, body.message]).toEqual([400, 'notes_empty.csv: the file is empty']);
});
