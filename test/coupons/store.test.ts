import { omit, pick } from 'es-toolkit';
import { expect, test } from 'vitest';
import { formatDay, parseDay } from '../../lib/base/day.ts';
import { getTimeZone } from '../../lib/base/time-zone.ts';
import { defaultSettings } from '../../lib/churn/model/settings.ts';
import { issueCoupons, reportCoupons } from '../../lib/coupons/jobs.ts';
import { changeProgramme, setExcluded } from '../../lib/coupons/programme-store.ts';
import { listCoupons, markCouponsRestored, putRedemptions, TRIGGERS } from '../../lib/coupons/store.ts';
import { loadTrials } from '../../lib/coupons/trials-store.ts';
import { ingestFile } from '../../lib/ingest/imports/staging-jobs.ts';
import type { Context } from '../../lib/platform/process/context.ts';
import { temporaryContext } from '../support/context.ts';

const context = temporaryContext({
  env: {
    ADKEEP_COUPON_BUDGET: '100',
    ADKEEP_COUPON_MAX_AGE_DAYS: '100000',
    ADKEEP_QUIET_SECONDS: '0',
    ADKEEP_WEBHOOK_URL: 'http://127.0.0.1/never-called',
  },
});
const withSettings = (settings: object): Context => ({ ...context, settings: { ...context.settings, ...settings } });

const START = parseDay('2026-01-01');
const range = (from: number, through: number) => Array.from({ length: through + 1 - from }, (_, step) => from + step);
const SHOPS = range(1, 60).map((number) => `a${number}`);

/** Unless told otherwise, every shop spends 10 a day. */
async function close(days: number[], source = 'default', costOf = (_shop: string, _day: number) => 10) {
  const reports = days.flatMap((day) =>
    SHOPS.map((id) => ({ date: formatDay(START + day), unit_id: `${id}-u`, advertiser_id: id, cost: costOf(id, day) })),
  );
  await ingestFile(context, { kind: 'reports', path: 'file', source, batches: [reports] });
}

/** Every shop is at risk, in the same order each day, and so worth a coupon of 10. */
async function score(day: number, source = 'default', model = 'model', listings = {}) {
  const scoring = { level: 'unit', task: 'churn', source, as_of: formatDay(START + day), model, run: 1 };
  const scores = SHOPS.map((id, place) => ({
    ...scoring,
    ...{ unit_id: `${id}-u`, advertiser_id: id, still_spending: true, window_cost: 100, spend_at_risk: 90 - place },
  }));
  await context.store.insert('models', [{ id: model, model: JSON.stringify({ settings: defaultSettings() }) }]);
  await context.store.insert('scores', scores);
  await context.store.insert('scored_days', [scoring]);
  const calls = scores.map(({ advertiser_id, spend_at_risk }) => ({
    ...pick(scoring, ['source', 'as_of', 'run']),
    ...{ advertiser_id, loss_at_risk: spend_at_risk, worth_call: true, reasons: '[]' },
    ...listings[advertiser_id],
  }));
  await context.store.insert('call_scores', calls);
  const tier = model === 'rule' ? 'rule' : 'model';
  await context.store.insert('call_days', [{ ...omit(scoring, ['task']), level: 'advertiser', tier, market: '{}' }]);
}

async function closeAndScore(day: number, source = 'default') {
  await close([day], source);
  await score(day, source);
}

const coupons = () => listCoupons(context.store, {}, 1000);

async function triggersFor(destination: string) {
  const sql = `SELECT body FROM (${TRIGGERS}) ORDER BY id DESC`;
  return (await context.store.query<{ body: string }>(sql, { destination })).map(({ body }) => JSON.parse(body));
}

async function givenBy(key: 'day' | 'source') {
  const sums: Record<string, number> = {};
  for (const coupon of await coupons()) sums[coupon[key]] = (sums[coupon[key]] ?? 0) + coupon.amount;
  return sums;
}

async function expectNobodyTwice() {
  const chosen = (await coupons()).map(({ advertiser_id }) => advertiser_id);
  expect(new Set(chosen).size).toBe(chosen.length);
}

/** A replica whose writes first pass through `before`, which may hold it up or kill it. */
function replica(before: (table: string) => unknown): Context {
  const insert: Context['store']['insert'] = async (table, ...rest) => {
    await before(table);
    return context.store.insert(table, ...rest);
  };
  return { ...context, store: { ...context.store, insert } };
}

test('nothing is issued with no budget, by the rule, or while history is still arriving', async () => {
  await close(range(0, 9));
  await score(9, 'default', 'rule');
  await issueCoupons(context);
  await score(9);
  await issueCoupons(withSettings({ couponBudget: undefined }));
  await issueCoupons(withSettings({ quietSeconds: 600 }));
  expect(await coupons()).toEqual([]);
  await issueCoupons(context);
  expect(await givenBy('day')).toEqual({ '2026-01-10': 100 });
});

test('stored terms, a pause and exclusions decide what is issued', async () => {
  await close(range(0, 9), 'default', (shop) => (shop === 'a2' ? 3 : 10));
  await score(9);
  await changeProgramme(context, { running: false });
  await changeProgramme(context, { budget: 900, min_amount: 5, max_amount: 8, holdout_share: 0.5 });
  await issueCoupons(context);
  expect(await coupons()).toEqual([]);

  await expect(setExcluded(context.store, ['A1'], true)).rejects.toThrow('No advertiser has the id "A1"');
  await setExcluded(context.store, ['a1', 'a3'], true);
  await setExcluded(context.store, ['a3'], false);
  await changeProgramme(context, { running: true });
  await issueCoupons(context);
  const issued = await coupons();
  expect(SHOPS.filter((id) => !issued.some(({ advertiser_id }) => advertiser_id === id))).toEqual(['a1', 'a2']);
  expect(new Set(issued.map(({ amount }) => amount))).toEqual(new Set([0, 8]));
  expect(await listCoupons(context.store, { search: 'A6' }, 10)).toHaveLength(2);

  await close(range(10, 38));
  expect(new Set((await loadTrials(context.store)).map(({ propensity }) => propensity))).toEqual(new Set([0.5]));
  expect((await reportCoupons(context)).days).toMatchObject([{ budget: 900, chosen: 58 }]);
});

test('a backlog issues for its newest day alone, once, and an old source issues nothing', async () => {
  await close(range(0, 9));
  await close(range(0, 2), 'archive');
  for (const day of [7, 8, 9]) await score(day);
  await score(2, 'archive');
  await issueCoupons(context);
  const first = await coupons();
  await issueCoupons(withSettings({ couponBudget: 500 }));
  expect(await coupons()).toEqual(first);
  expect(await givenBy('day')).toEqual({ '2026-01-10': 100 });
});

test('the cooldown holds for 30 days, for the holdout too, and only the treated are triggers', async () => {
  const generous = withSettings({ couponBudget: 1000 });
  await close(range(0, 1));
  await score(1);
  await issueCoupons(generous);
  await close(range(2, 31));
  await score(31);
  await issueCoupons(generous);
  expect(await coupons()).toHaveLength(60);
  await closeAndScore(32);
  await issueCoupons(generous);
  const all = await coupons();
  expect(all).toHaveLength(120);

  const treated = all
    .filter(({ arm }) => arm === 'treated')
    .map((coupon) => omit(coupon, ['redeemed', 'advertiser_name']));
  expect(treated.length).toBeLessThan(120);
  expect(await triggersFor('webhook-coupons')).toEqual(treated);
  expect(treated[0].measured_saving).toBeNull();
});

test('coupons go only to those on the list whom money can help, and one absurd day does not size them', async () => {
  await close(range(0, 27), 'default', (shop, day) => (shop === 'a1' && day === 25 ? 1000 : 10));
  await score(27, 'default', 'model', {
    a2: { worth_call: false },
    a3: { reasons: '[{"kind":"payment-failed"}]' },
    a4: { reasons: '[{"kind":"budget-used-up"}]' },
    a5: { reasons: '[{"kind":"spike"}]' },
  });
  await issueCoupons(withSettings({ couponBudget: 1000 }));
  const offers = await context.store.query('SELECT advertiser_id AS id, offer FROM coupons');
  expect(offers.map(({ id }) => id).sort()).toEqual(['a1', ...SHOPS.slice(5)].sort());
  expect(new Set(offers.map(({ offer }) => offer))).toEqual(new Set([10]));
});

test('a day over three days old pays nothing', async () => {
  const today = getTimeZone('UTC').today() - START;
  await close([today - 5, today - 4]);
  await score(today - 4);
  await issueCoupons(withSettings({ couponMaxAgeDays: 3 }));
  expect(await coupons()).toEqual([]);
  await closeAndScore(today - 3);
  await issueCoupons(withSettings({ couponMaxAgeDays: 3 }));
  expect(await givenBy('source')).toEqual({ default: 100 });
});

test('a stray source that is dated ahead does not stop the real one', async () => {
  await close([0, 1]);
  await close([20], 'stray', () => 0.01);
  await score(1);
  await issueCoupons(withSettings({ couponBudget: 101 }));
  expect(await givenBy('source')).toEqual({ default: 100 });
});

test('a destination that is added later gets none of the earlier coupons', async () => {
  await close([0, 1]);
  await score(1);
  await issueCoupons(withSettings({ webhookUrl: undefined }));
  await closeAndScore(2);
  await issueCoupons(context);
  expect(new Set((await triggersFor('webhook-coupons')).map(({ day }) => day))).toEqual(new Set(['2026-01-03']));
  expect(await triggersFor('kafka-coupons')).toEqual([]);
});

test('a restored store sends no coupon again, and pays only for days that end after the restore', async () => {
  await close([0, 1]);
  await score(1);
  await issueCoupons(context);
  await markCouponsRestored(context.store, START + 3);
  await closeAndScore(2);
  await issueCoupons(context);
  await closeAndScore(3);
  await issueCoupons(context);
  expect(await givenBy('day')).toEqual({ '2026-01-02': 100, '2026-01-04': 100 });
  expect(new Set((await triggersFor('webhook-coupons')).map(({ day }) => day))).toEqual(new Set(['2026-01-04']));
});

test('a replica that stalls with its plan for one day loses to the one that planned the next', async () => {
  await close([0, 1]);
  await score(1);
  await context.store.insert('decisions', [{ key: 'coupon-salt', value: '"salt"' }]);
  await issueCoupons(
    replica(async (table) => {
      if (table !== 'decisions') return;
      await closeAndScore(2);
      await issueCoupons(context);
    }),
  );
  expect(await givenBy('day')).toEqual({ '2026-01-03': 100 });
  await expectNobodyTwice();
});

test.each(['coupons', 'coupon_plans'])('a plan stands after a crash just before writing %s', async (fatal) => {
  await close([0, 1]);
  await score(1);
  const doomed = replica((table) => table === fatal && Promise.reject(new Error('killed')));
  await expect(issueCoupons(doomed)).rejects.toThrow('killed');
  await closeAndScore(2);
  await Promise.all([issueCoupons(context), issueCoupons(context)]);
  expect(await givenBy('day')).toEqual({ '2026-01-02': 100, '2026-01-03': 100 });
  await expectNobodyTwice();
});

test('racing replicas share one budget among sources by spend, and one cooldown', async () => {
  await close([0, 1], 'search', () => 30);
  await close([0, 1], 'display', () => 20);
  await score(1, 'search');
  await score(1, 'display');
  await Promise.all([issueCoupons(context), issueCoupons(context), issueCoupons(context)]);
  // A source that turns up late finds the day's budget gone.
  await close([0, 1], 'video');
  await score(1, 'video');
  await issueCoupons(context);
  expect(await givenBy('source')).toEqual({ search: 60, display: 40 });
  await expectNobodyTwice();
});

test('a held cost does not draw the budget to its source', async () => {
  await close(range(0, 13), 'search', (shop, day) => (shop === 'a1' && day === 11 ? 10_000_000 : 10));
  await close(range(0, 13), 'display');
  await score(13, 'search');
  await score(13, 'display');
  await issueCoupons(context);
  expect(await givenBy('source')).toEqual({ search: 50, display: 50 });
});

test('an outcome is the next 28 closed days, as restated, and a coupon costs what was redeemed', async () => {
  await close([0, 1]);
  await score(1);
  await issueCoupons(withSettings({ couponBudget: 1000 }));
  const [leaver, partial, whole, unused] = (await coupons()).filter(({ arm }) => arm === 'treated');
  const costOf = (shop: string, day: number) => (shop === leaver.advertiser_id && day > 4 ? 0 : 10);
  await close(range(2, 10), 'default', costOf);
  // Days 11 to 15 are a hole.
  await close(range(16, 33), 'default', costOf);
  expect(await loadTrials(context.store)).toEqual([]);
  await close(range(34, 36), 'default', costOf);
  await close([3], 'default', (shop) => (shop === whole.advertiser_id ? 4 : 10));

  const trialOf = async ({ advertiser_id }: { advertiser_id: string }) =>
    (await loadTrials(context.store)).find((trial) => trial.advertiser_id === advertiser_id);
  expect(await trialOf(leaver)).toMatchObject({ treated: true, spend: 30, retained: false, cost: 10 });

  const redemptions = [7.5, 3].map((amount) => ({ coupon_id: partial.id, amount }));
  expect(await putRedemptions(context.store, redemptions)).toEqual({ stored: 1, duplicate: 1 });
  expect(await putRedemptions(context.store, [...redemptions, { coupon_id: whole.id }])).toEqual({
    stored: 1,
    duplicate: 2,
  });
  expect(await trialOf(partial)).toMatchObject({ spend: 280, retained: true, cost: 7.5 });
  expect(await trialOf(whole)).toMatchObject({ spend: 274, cost: 10 });
  expect(await trialOf(unused)).toMatchObject({ cost: 0 });
  await putRedemptions(context.store, [{ coupon_id: 'mistyped' }]);
  expect(await reportCoupons(context)).toMatchObject({
    totals: { redeemed: 17.5, unknown_redemptions: 1 },
    effect: { verdict: 'too-early' },
  });
});
