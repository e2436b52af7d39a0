import { randomLogNormal } from 'd3-random';
import { expect, test } from 'vitest';
import { listAlerts } from '../../lib/alerts/store.ts';
import { seededRandom } from '../../lib/base/random.ts';
import { defaultSettings } from '../../lib/churn/model/settings.ts';
import { addSpend } from '../../lib/churn/windows/timeline.ts';
import { buildLabelledWindows, buildWindows } from '../../lib/churn/windows/windows.ts';
import { closeDay, reopenDays } from '../../lib/ingest/days/jobs.ts';
import { loadRevision } from '../../lib/ingest/days/revision-store.ts';
import { alertOnIncidents } from '../../lib/ingest/feeds/jobs.ts';
import { listHeld, releaseHolds } from '../../lib/ingest/holds/jobs.ts';
import { appendReports } from '../../lib/ingest/jobs.ts';
import { buildMarket } from '../../lib/library/histories.ts';
import { temporaryContext } from '../support/context.ts';
import { importReports, marketsThrough, report, START, span } from '../support/records.ts';

const context = temporaryContext({ env: { ADKEEP_QUIET_SECONDS: '0' } });
const settings = defaultSettings();

/** Advertisers of one unit each, which spend about 20 a day. `scale` multiplies a cost, and 0 leaves the row out. */
function market(days, scale = (_day, _unit) => 1, count = 60) {
  return days.flatMap((day) => {
    const noise = randomLogNormal.source(seededRandom(day + 1))(3, 0.1);
    const rows = span(1, count).map((unit) => {
      const cost = Math.round(noise() * scale(day, unit));
      return report(day, `u${unit}`, cost, { advertiser_id: `a${unit}`, clicks: 10 });
    });
    return rows.filter(({ cost }) => cost > 0);
  });
}

const thirdMissing = (first, last) => (day, unit) => (day >= first && day <= last && unit % 3 === 0 ? 0 : 1);
const windowsOn = async (day, through = day) =>
  (await marketsThrough(context, through)).flatMap((part) => buildWindows(part, START + day, settings));
const oneDay = (day) => ({ from: START + day, through: START + day });

async function feedAlerts() {
  await alertOnIncidents(context);
  return (await listAlerts(context.store, { kind: 'feed' }, 9)).map(({ message }) => message).reverse();
}

test('a missing third is held under one alert, the rest are scored, and a backfill repairs it', async () => {
  await importReports(context, market(span(0, 21), thirdMissing(20, 21)));
  expect(await feedAlerts()).toEqual([expect.stringMatching(/^20 advertisers .* went missing together on 2026-01-25/)]);
  expect(await windowsOn(21)).toHaveLength(40);
  const revision = await loadRevision(context.store, 'default');
  async function backfill(day) {
    await importReports(context, market([day]));
    await alertOnIncidents(context);
    return (await listAlerts(context.store, { kind: 'feed' }, 9)).map(({ status }) => status);
  }
  expect([await backfill(20), await backfill(21)]).toEqual([['active'], ['resolved']]);
  expect(await listHeld(context)).toEqual([]);
  expect(await windowsOn(21)).toHaveLength(60);
  expect(await loadRevision(context.store, 'default')).not.toBe(revision);
});

test('in a market too large to judge whole, everyone who is missing is still held', async () => {
  await importReports(context, market(span(0, 12), thirdMissing(12, 12), 4500));
  expect(await listHeld(context)).toHaveLength(1500);
});

test('those who return without a backfill have no gap in their windows, and no label across it', async () => {
  const reports = market(span(0, 32), thirdMissing(20, 21));
  await importReports(context, reports);
  const returned = (await windowsOn(23)).find(({ unitId }) => unitId === 'u3');
  expect(returned.timeline.days.slice(0, 3)).toEqual([23, 22, 19].map((day) => START + day));
  for (const markets of [await marketsThrough(context, 32), [buildMarket('default', reports, [])]]) {
    const labelled = buildLabelledWindows(markets, settings, 0, START + 32).filter(({ unitId }) => unitId === 'u3');
    expect(labelled.map(({ asOf }) => asOf - START)).toEqual([9, 22]);
  }
});

test('after a week they have stopped: one summary says so, and no earlier list changes', async () => {
  await importReports(context, market(span(0, 26), thirdMissing(20, 99)));
  expect(await feedAlerts()).toHaveLength(1);
  await importReports(context, market([27], thirdMissing(20, 99)));
  expect((await feedAlerts())[1]).toMatch(/^20 advertisers .* stopped together on 2026-01-25/);
  expect(await listHeld(context)).toEqual([]);
  expect((await windowsOn(27)).filter(({ stoppedWithOthers }) => stoppedWithOthers)).toHaveLength(20);
  expect(await windowsOn(26, 27)).toHaveLength(40);
});

test('a release ends the wait at once', async () => {
  await importReports(context, market(span(0, 21), thirdMissing(20, 99)));
  expect(await releaseHolds(context, 'default', oneDay(21))).toBe(20);
  expect((await windowsOn(21)).filter(({ stoppedWithOthers }) => stoppedWithOthers)).toHaveLength(20);
});

test('a few who stop, a weekly rest and a planned end are not held', async () => {
  const scale = (day, unit) => ((unit <= 3 && day >= 20) || (unit > 40 && day % 7 >= 5) ? 0 : 1);
  const planned = span(1, 30).flatMap((unit) =>
    span(0, 22).map((day) => report(day, `p${unit}`, 20, { end_date: report(22, '', 0).date })),
  );
  await importReports(context, [...market(span(0, 27), scale), ...planned]);
  expect(await feedAlerts()).toEqual([]);
});

test('campaigns that end together while their advertisers go on are not held', async () => {
  const ending = market(span(0, 19)).map((row) => ({ ...row, unit_id: `${row.unit_id}-monthly` }));
  await importReports(context, [...market(span(0, 21)), ...ending]);
  expect(await listHeld(context)).toEqual([]);
});

test('a half-loaded day that its sender has closed holds the other half until it arrives', async () => {
  await importReports(context, market(span(0, 19)));
  await appendReports(context, market([20]).slice(0, 30));
  await closeDay(context, 'default', START + 20);
  expect(await windowsOn(20)).toHaveLength(30);
  await alertOnIncidents({ ...context, settings: { ...context.settings, quietSeconds: 600 } });
  await appendReports(context, market([20]).slice(30));
  await closeDay(context, 'default', START + 20);
  expect(await windowsOn(20)).toHaveLength(60);
  expect(await feedAlerts()).toEqual([]);
});

test("a holiday is scored against the market, and a window's cost is still what was spent", async () => {
  const reports = market(span(0, 21), (day) => (day >= 20 ? 0.4 : 1));
  await importReports(context, reports);
  expect(await feedAlerts()).toEqual([expect.stringMatching(/spent 4\d% of its usual on 2026-01-25/)]);
  const window = (await windowsOn(21)).find(({ unitId }) => unitId === 'u1');
  const costs = [0, 0];
  addSpend(window.units[0], window.timeline, costs);
  const spent = reports.filter(({ unit_id }) => unit_id === 'u1').slice(-settings.window);
  expect(spent.at(-1).cost / costs[0]).toBeCloseTo(0.4, 1);
  expect(window.cost).toBeCloseTo(spent.reduce((total, { cost }) => total + cost, 0));
});

const highestCost = async (day) => Math.max(...(await windowsOn(day)).map(({ cost }) => cost));

test('a cost in micros is held until it is released, and one that its clicks explain is not', async () => {
  const reports = market(span(0, 15), (day, unit) => (day === 15 && unit === 1 ? 1e6 : 1));
  await importReports(context, [
    ...reports,
    report(14, 'big', 20, { clicks: 10 }),
    report(15, 'big', 2000, { clicks: 900 }),
  ]);
  expect(await listHeld(context)).toMatchObject([{ kind: 'value', unit_id: 'u1', first_day: '2026-01-20' }]);
  expect(await highestCost(15)).toBe(2020);
  expect(await releaseHolds(context, 'default', oneDay(15), 'u2')).toBe(0);
  expect(await releaseHolds(context, 'default', oneDay(15), 'u1')).toBe(1);
  expect(await highestCost(15)).toBeGreaterThan(1e7);
  await reopenDays(context, 'default', oneDay(15));
  await closeDay(context, 'default', START + 15);
  expect(await highestCost(15)).toBe(2020);
});

test('a day sent in cents is held whole, with the units that are new on it', async () => {
  await importReports(context, [...market(span(0, 15), (day) => (day === 15 ? 100 : 1)), report(15, 'new', 2000)]);
  expect(await highestCost(15)).toBeLessThan(250);
  expect(await feedAlerts()).toEqual([expect.stringContaining('61 absurd costs')]);
});

test('without clicks, a lone hundredfold jump is real, while micros and a whole day in cents are held', async () => {
  const scale = (day, unit) => ({ '12/1': 100, '12/2': 1e6 })[`${day}/${unit}`] ?? (day === 15 ? 100 : 1);
  await importReports(
    context,
    market(span(0, 15), scale).map((row) => ({ ...row, clicks: 0 })),
  );
  const held = await listHeld(context);
  expect(held.filter(({ first_day }) => first_day !== '2026-01-20')).toMatchObject([{ unit_id: 'u2' }]);
  expect(held).toHaveLength(61);
});

test('an advertiser that stopped the day before a gap is not held with those who went missing', async () => {
  const isDark = (day, unit) => (unit <= 20 && day === 20) || (unit === 60 && day >= 19);
  await importReports(
    context,
    market(span(0, 20), (day, unit) => (isDark(day, unit) ? 0 : 1)),
  );
  const held = (await listHeld(context)).map(({ advertiser_id }) => advertiser_id);
  expect(held.sort()).toEqual(
    span(1, 20)
      .map((unit) => `a${unit}`)
      .sort(),
  );
});

test('a redelivery changes no revision, and a restatement does', async () => {
  await importReports(context, market(span(0, 3)));
  const revisions = [];
  for (const rows of [[], market([3]), [report(3, 'u1', 1, { advertiser_id: 'a1' })]]) {
    await appendReports(context, rows);
    await closeDay(context, 'default', START + 3);
    revisions.push(await loadRevision(context.store, 'default'));
  }
  expect(revisions[1]).toBe(revisions[0]);
  expect(revisions[2]).not.toBe(revisions[0]);
});
