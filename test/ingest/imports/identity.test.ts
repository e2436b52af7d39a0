import { describe, expect, test } from 'vitest';
import { formatDay } from '../../../lib/base/day.ts';
import { loadLastClosedDays } from '../../../lib/ingest/days/store.ts';
import { importFiles } from '../../../lib/ingest/imports/jobs.ts';
import { forgetMapping, listMappings } from '../../../lib/ingest/imports/mapping-store.ts';
import { currentReportsSql } from '../../../lib/ingest/reports/store.ts';
import { buildRuleGetters } from '../../../lib/records/profile.ts';
import { recordReader } from '../../../lib/records/reader.ts';
import { reportSchema } from '../../../schemas/generated.ts';
import { temporaryContext } from '../../support/context.ts';
import { save } from '../files/read.ts';

const context = temporaryContext({ keep: true });

/** Repeats the rows for each day, with the day's number in place of "#". */
async function importDays(header: string, rows: string[], days: number[], options = {}) {
  const lines = days.flatMap((day) => rows.map((row) => `2026-05-0${day},${row.replaceAll('#', day)}`));
  return (await importFiles(context, [save([header, ...lines].join('\n'))], options)).files[0];
}

async function listCosts(source: string) {
  const reports = currentReportsSql('source = {source:String}');
  const rows = await context.store.query(
    `SELECT unit_id, toFloat64(sum(cost)) AS total FROM ${reports} GROUP BY unit_id`,
    { source },
  );
  return Object.fromEntries(rows.map(({ unit_id, total }) => [unit_id, total]));
}

describe('a later export', { timeout: 30_000 }, () => {
  const GOOGLE = 'Day,Campaign,Cost,Impr.';

  test('keeps a renamed campaign one unit, in that file and in the next', async () => {
    await importDays(GOOGLE, ['Tea,1#,99', 'Mugs,5,99'], [1, 2, 3]);
    await importDays(GOOGLE, ['Green tea,1#,99', 'Mugs,5,99'], [2, 3, 4]);
    await importDays(GOOGLE, ['Green tea,1#,99', 'Mugs,5,99'], [5], { source: 'Google' });
    expect(await listCosts('google')).toEqual({ Tea: 65, Mugs: 25 });
  });

  test('gives a change history to the campaign of that name', async () => {
    const history = 'Date & time,Campaign,Changes\n2026-05-05 10:00,Green tea,1 campaign paused';
    await importFiles(context, [save(history)]);
    expect(await context.store.query('SELECT source, unit_id FROM actions')).toEqual([
      { source: 'google', unit_id: 'Tea' },
    ]);
  });

  test('by account does not count the money of its campaigns again', async () => {
    await expect(importDays('Day,Customer ID,Cost,Impr.', ['1-2,1#,99', '1-2,5,99'], [1, 2, 3])).rejects.toThrow(
      'count twice',
    );
  });

  test('whose ids were rounded finds its campaigns by name', async () => {
    const header = 'Day,Campaign ID,Campaign name,Amount spent';
    await importDays(header, ['238470000000001234,Pots,#', '238470000000001235,Pans,2#'], [1, 2]);
    await importDays(header, ['2.3847E+17,Pots,#', '2.3847E+17,Pans,2#'], [2, 3]);
    expect(await listCosts('meta')).toEqual({ '238470000000001234': 6, '238470000000001235': 66 });
  });

  test('that lacks a deleted ad lowers nothing unasked', async () => {
    const header = 'stat_time_day,campaign_id,ad_id,spend';
    await importDays(header, ['40,1,30', '40,2,4'], [1, 2]);
    await expect(importDays(header, ['40,2,4'], [1, 2, 3])).rejects.toThrow('from 68.00 to 8.00');
    await importDays(header, ['40,2,4'], [1, 2, 3], { overlap: 'keep' });
    expect(await listCosts('tiktok')).toEqual({ 40: 72 });
  });

  test('whose title runs past its last row closes those days too', async () => {
    const path = save('"May 1, 2026 - May 8, 2026"\nDay,Campaign,Cost,Taps\n2026-05-01,Cups,3,1\n2026-05-02,Cups,3,1');
    await importFiles(context, [path]);
    expect(formatDay((await loadLastClosedDays(context.store)).get('apple'))).toBe('2026-05-08');
  });

  test('stays in its source when a column is mapped', async () => {
    const header = 'Day,Campaign,Cost,Results';
    expect(await importDays(header, ['Rugs,7#,1'], [1, 2])).toMatchObject({
      source: 'export',
      unread_columns: ['Results'],
    });
    expect(await importDays(header, ['Rugs,7#,1'], [1, 2], { map: ['conversions=Results'] })).toMatchObject({
      source: 'export',
    });
  });
});

describe('a saved mapping', { timeout: 30_000 }, () => {
  const HEADER = 'booked,offer,cents,branch,tickets';
  const options = {
    map: ['date=booked', 'unit_id=offer', 'cost=cents', 'category=branch'],
    divide: ['100'],
    translate: ['category:EL=electronics'],
    source: 'shop',
  };

  test('reads the next file of its layout, with the signals that were named since', async () => {
    await importDays(HEADER, ['o1,250,EL,1'], [1], { ...options, saveMapping: 'till' });
    await importDays(HEADER, ['o1,250,EL,1'], [2], { signals: ['tickets'] });
    const next = await importDays(`${HEADER},note`, ['o1,125,EL,3,x'], [3]);
    expect(next).toMatchObject({ mapping: 'till', source: 'shop', cost: 1.25, columns: { signals: ['tickets'] } });
  });

  test('reads a message of that layout', async () => {
    const [{ resolved }] = await listMappings(context.store);
    const readMessage = recordReader(reportSchema, { getters: buildRuleGetters(reportSchema, resolved) });
    expect(readMessage({ booked: '2026-05-04', offer: 7, cents: 90, branch: 'EL', tickets: 2 })).toMatchObject({
      unit_id: '7',
      cost: 0.9,
      category: 'electronics',
      source: 'shop',
      signals: { tickets: 2 },
    });
  });

  test('leaves other layouts alone, and can be forgotten', async () => {
    expect(await importDays('date,unit_id,cost', ['u,250'], [1], { dryRun: true })).toMatchObject({
      mapping: null,
      cost: 250,
    });
    await forgetMapping(context.store, 'till');
    await expect(importDays(HEADER, ['o1,125,EL,3'], [4])).rejects.toThrow('no column holds');
  });
});
