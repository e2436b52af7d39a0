import { describe, expect, test } from 'vitest';
import { parseDay } from '../../../lib/base/day.ts';
import { auc } from '../../../lib/base/statistics/auc.ts';
import { DEFAULT_START, Marketplace } from '../../../lib/simulator/advertisers/marketplace.ts';

const total = (values) => values.reduce((sum, value) => sum + value, 0);
const mean = (values) => total(values) / values.length;
const firstVersions = (reports) => reports.filter((report) => report.reported_at.startsWith(report.date));
const sorted = (records) => records.map((record) => JSON.stringify(record)).sort();

/** How well an advertiser's share of bid changes that are cuts tells those who mind the price from the rest. */
function priceShowsInActions(market, actions) {
  const changes = actions.filter(({ target, action }) => target === 'tag' && action === 'change');
  const truth = market.truth().slice(0, 200);
  const cuts = truth.map(({ advertiser_id }) => {
    const own = changes.filter((change) => change.advertiser_id === advertiser_id);
    return total(own.map((change) => change.new_value < change.old_value)) / (own.length + 1);
  });
  return auc(
    cuts,
    truth.map(({ kind }) => kind === 'price'),
  );
}

describe('a simulated marketplace', () => {
  const market = new Marketplace({ advertisers: 200 });
  const { reports, actions } = market.run(60);

  test('is the same for the same seed, whole or in shards', () => {
    const run = (options) => new Marketplace({ advertisers: 40, seed: 5, ...options }).run(30);
    const shards = [0, 1, 2].map((index) => run({ shard: { index, count: 3 } }));
    expect(sorted(shards.flatMap((shard) => shard.reports))).toEqual(sorted(run().reports));
    expect(sorted(shards.flatMap((shard) => shard.actions))).toEqual(sorted(run().actions));
    expect(run({ seed: 6 }).reports).not.toEqual(run().reports);
  });

  test('restates a day with more conversions and the same cost', () => {
    const first = new Map(firstVersions(reports).map((report) => [report.unit_id + report.date, report]));
    const later = reports.filter((report) => first.get(report.unit_id + report.date) !== report);
    expect(later.length).toBeGreaterThan(1000);
    const wrong = later.filter((report) => {
      const earlier = first.get(report.unit_id + report.date);
      return report.cost !== earlier.cost || report.conversions <= earlier.conversions;
    });
    expect(wrong).toEqual([]);
  });

  test('logs about an action a unit a day, each taking up the value that the last one left', () => {
    expect(actions.length / firstVersions(reports).length).toBeCloseTo(1, 0);
    expect(new Set(actions.map((action) => action.event_id)).size).toBe(actions.length);
    const values = new Map();
    const broken = actions.filter(({ unit_id, target, target_id, old_value, new_value }) => {
      const key = [unit_id, target, target_id].join();
      const before = values.get(key) ?? null;
      values.set(key, new_value);
      return before !== old_value;
    });
    expect(broken).toEqual([]);
  });

  test('has pauses that are breaks and pauses that are departures', () => {
    const count = (verb) => actions.filter(({ action }) => action === verb).length;
    expect(count('resume') / count('pause')).toBeGreaterThan(0.2);
    expect(count('resume') / count('pause')).toBeLessThan(0.7);
  });

  test('spends nothing after a planned end', () => {
    const planned = reports.filter((report) => report.end_date);
    expect(planned.some((report) => report.date === report.end_date)).toBe(true);
    expect(planned.filter((report) => report.date > report.end_date)).toEqual([]);
  });

  const episodes = (cause) =>
    market
      .truth()
      .flatMap(({ advertiser_id, episodes }) => episodes.map((episode) => ({ advertiser_id, ...episode })))
      .filter((episode) => episode.cause === cause);
  const reportsOf = ({ advertiser_id, unit_id }) =>
    firstVersions(reports.filter((row) => (unit_id ? row.unit_id === unit_id : row.advertiser_id === advertiser_id)));

  test.each(['monthly_cap', 'failed_payment', 'stock_out', 'swapped', 'planned_end', 'season_end'])(
    'spends nothing while the truth says %s',
    (cause) => {
      expect(episodes(cause).length).toBeGreaterThan(10);
      const during = episodes(cause).flatMap((episode) =>
        reportsOf(episode).filter(({ date }) => date >= episode.from && date < (episode.until ?? '9999')),
      );
      expect(during).toEqual([]);
    },
  );

  test('warns of failed payments with a signal that also gives false alarms', () => {
    const failed = new Set(episodes('failed_payment').map(({ advertiser_id }) => advertiser_id));
    const declined = [...new Set(reports.filter((row) => row.signals.card_declined).map((row) => row.advertiser_id))];
    const precision = mean(declined.map((id) => +failed.has(id)));
    expect(precision).toBeGreaterThan(0.35);
    expect(precision).toBeLessThan(0.8);
  });

  test('spends far more in the week of Black Friday than in the weeks around it', () => {
    const rows = firstVersions(new Marketplace({ advertisers: 100, start: parseDay('2026-11-01') }).run(34).reports);
    const spend = (day) => total(rows.filter(({ date }) => date === day).map(({ cost }) => cost));
    expect(spend('2026-11-27') / spend('2026-11-13')).toBeGreaterThan(1.6);
    expect(spend('2026-11-27') / spend('2026-12-04')).toBeGreaterThan(1.6);
  });

  test('shows intent in actions, unless intents are shuffled out', () => {
    expect(priceShowsInActions(market, actions)).toBeGreaterThan(0.8);
    const shuffled = new Marketplace({ advertisers: 200, shuffleIntents: true });
    expect(priceShowsInActions(shuffled, shuffled.run(60).actions)).toBeLessThan(0.62);
  });

  test('changes from the given day, and not before', () => {
    const changeOn = DEFAULT_START + 40;
    const changed = new Marketplace({ advertisers: 200, changeOn }).run(60).reports;
    const before = (rows) => rows.filter((row) => parseDay(row.reported_at.slice(0, 10)) < changeOn);
    const price = (rows) =>
      mean(rows.filter((row) => row.clicks > 0 && parseDay(row.date) >= changeOn).map((row) => row.cost / row.clicks));
    expect(JSON.stringify(before(changed))).toBe(JSON.stringify(before(reports)));
    expect(price(changed) / price(reports)).toBeGreaterThan(1.2);
  });

  test('has coupons that keep some advertisers spending and do nothing for the rest', () => {
    const treated = new Marketplace({ advertisers: 200 });
    treated.run(20);
    for (const { advertiser_id } of treated.truth()) treated.giveCoupon(advertiser_id, 200);
    const after = treated.run(40).reports;
    const responds = new Map(market.truth().map((truth) => [truth.advertiser_id, truth.responds_to_coupons]));
    const spend = (rows, responding) =>
      total(
        firstVersions(rows)
          .filter((row) => responds.get(row.advertiser_id) === responding && parseDay(row.date) >= DEFAULT_START + 20)
          .map((row) => row.cost),
      );
    expect(spend(after, false)).toBe(spend(reports, false));
    expect(spend(after, true) / spend(reports, true)).toBeGreaterThan(1.1);
  });

  test('offers tags whose utility depends on the intent', () => {
    const kinds = new Map(market.truth().map((truth) => [truth.advertiser_id, truth.kind]));
    const meanUtility = (tag, kind) =>
      mean(
        firstVersions(reports.slice(-600))
          .filter((report) => kinds.get(report.advertiser_id) === kind)
          .flatMap((report) => market.candidateTags(report.unit_id).filter((candidate) => candidate.tag === tag))
          .map((candidate) => candidate.utility),
      );
    expect(meanUtility('long-tail', 'price')).toBeGreaterThan(meanUtility('keyword', 'price'));
    expect(meanUtility('long-tail', 'traffic')).toBeLessThan(meanUtility('keyword', 'traffic'));
  });
});
