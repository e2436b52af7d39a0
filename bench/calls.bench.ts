/** Compares the call list with LightGBM on the same label. Both train up to a cut-off, and list the same later days. */
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { range } from 'es-toolkit';
import { type Day, parseDay } from '../lib/base/day.ts';
import { auc } from '../lib/base/statistics/auc.ts';
import { trainScorer } from '../lib/calls/backtest/backtest.ts';
import { type Case, computeCallMetrics, listCases, measureCalls, takeTop } from '../lib/calls/backtest/metrics.ts';
import type { CallHistory } from '../lib/calls/model/examples.ts';
import { findFold } from '../lib/calls/model/fit.ts';
import { labelSeries } from '../lib/calls/model/label.ts';
import { type AdvertiserSeries, buildSeries, MEASURES, SERIES_DAYS } from '../lib/calls/model/series.ts';
import { type FallSettings, MIN_ADVERTISERS, toFallSettings } from '../lib/calls/model/settings.ts';
import type { MarketHistory } from '../lib/churn/windows/history.ts';
import { lastClosedDay } from '../lib/ingest/days/calendar.ts';
import { SIGNALS } from '../lib/simulator/advertisers/account.ts';
import { Marketplace } from '../lib/simulator/advertisers/marketplace.ts';
import { toMarket } from '../test/support/market.ts';
import { compare, type Row } from './harness.ts';
import { REAL_PANELS_FOLDER, readPanel } from './panels.ts';
import { type Peer, startPeer } from './python.ts';

interface Panel {
  name: string;
  market: MarketHistory;
  cutoff: Day;
  signals: readonly string[];
}

const CUTOFFS = {
  'meta-political-nl': '2023-06-01',
  'meta-political-sk': '2023-09-11',
  'retail-customers': '2011-06-15',
  'display-ads': '2020-05-20',
  'search-keywords': '2025-06-01',
};

function* listPanels(): Generator<Panel> {
  for (const [name, cutoff] of Object.entries(CUTOFFS)) {
    const path = join(REAL_PANELS_FOLDER, `${name}.csv`);
    if (existsSync(path)) yield { name, market: readPanel(path), cutoff: parseDay(cutoff), signals: [] };
    else console.error(`${name} is left out. Set ADKEEP_BENCH_PANELS to its folder.`);
  }
  // The model was designed on another seed and other dates.
  const start = parseDay('2027-01-01');
  const { reports, actions } = new Marketplace({ advertisers: 600, seed: 2, start }).run(230);
  const cutoff = start + 130;
  const plainReports = reports.map((report) => ({ ...report, signals: undefined }));
  yield { name: 'simulated', market: toMarket({ reports: plainReports, actions }), cutoff, signals: [] };
  yield { name: 'simulated, with signals', market: toMarket({ reports, actions }), cutoff, signals: SIGNALS };
}

/** One list a week leaves too few calls to tell two models apart, so a list is made every few days. */
const MAX_TEST_DAYS = 25;
/** LightGBM trains on days from this one of the history, as our model does, and on at most so many of them. */
const FIRST_TRAINING_DAY = 13;
const MAX_TRAINING_DAYS = 90;

const spreadDays = (first: Day, last: Day, count: number): Day[] =>
  range(first, last + 1, Math.ceil((last + 1 - first) / count));

function listLabelled(history: CallHistory, settings: FallSettings, days: Day[], through: Day) {
  return days.flatMap((day) => {
    const everyone = buildSeries(history, day, history.level, settings);
    const outcomes = labelSeries(everyone, history.calendar, settings, through);
    return outcomes.flatMap((outcome, row) => (outcome ? [{ series: everyone[row], outcome }] : []));
  });
}

function writeDailyFigures(path: string, everyone: AdvertiserSeries[], signals: readonly string[]): void {
  const arrays = everyone.flatMap((series) => [
    ...MEASURES.map((measure) => series.daily[measure]),
    ...signals.map((signal) => series.signals.get(signal) ?? []),
  ]);
  const figures = new Float32Array(arrays.length * SERIES_DAYS).fill(Number.NaN);
  for (const [index, values] of arrays.entries()) figures.set(values, index * SERIES_DAYS);
  writeFileSync(path, figures);
}

async function comparePanel(peer: Peer, folder: string, { name, market, cutoff, signals }: Panel): Promise<Row[]> {
  const history: CallHistory = {
    ...market,
    level: market.advertisers.length < MIN_ADVERTISERS ? 'unit' : 'advertiser',
  };
  const through = lastClosedDay(market.calendar);
  const requested = toFallSettings({ fallHorizonDays: 28 });
  const scorer = await trainScorer([history], requested, requested, cutoff);
  const { settings } = scorer;
  const testDays = spreadDays(cutoff, through - settings.horizon, MAX_TEST_DAYS);
  const lists = testDays.map((day) => listCases(history, scorer, day, through)).filter((list) => list.length > 0);

  const trainingDays = spreadDays(
    market.calendar.first + FIRST_TRAINING_DAY,
    cutoff - settings.horizon,
    MAX_TRAINING_DAYS,
  );
  const past = listLabelled(history, settings, trainingDays, cutoff);
  const everyone = [...past, ...listLabelled(history, settings, testDays, through)].map(({ series }) => series);
  const path = join(folder, 'daily.bin');
  writeDailyFigures(path, everyone, signals);
  const answer = await peer.call<Record<'risk' | 'lost_share', number[]>>('predict_falls', {
    path,
    days_each: SERIES_DAYS,
    day: everyone.map(({ timeline }) => timeline.asOf),
    held_out: past.map(({ series }) => findFold(series.id) === 0),
    lost_share: past.map(({ outcome }) => (outcome.fell ? outcome.shortfall : 0)),
  });

  const cases = lists.flat();
  const rows = new Map(cases.map((one, row) => [one, row]));
  /** LightGBM's order is its expected lost money times a power of its risk. A higher power gives up money for right calls. */
  function measurePeer(power: number) {
    function priority(one: Case): number {
      const row = rows.get(one) ?? -1;
      return one.baseline * answer.lost_share[row] * answer.risk[row] ** power;
    }
    return measureCalls(
      lists.flatMap((list) => takeTop(list, (a, b) => priority(b) - priority(a))),
      lists,
    );
  }
  const { list: ours, biggest_spenders, biggest_drop } = computeCallMetrics(lists).all;
  const peerLists = range(0, 25).map((step) => measurePeer(step / 4));
  const moneyGap = (other: typeof ours): number => Math.abs(other.lost_money_reached - ours.lost_money_reached);
  const [atSameMoney] = peerLists.toSorted((a, b) => moneyGap(a) - moneyGap(b));
  const falls = cases.map(({ fell }) => fell);
  // With no baseline there can be no fall. Our list knows that, so the peer is told too.
  const peerRisks = answer.risk.map((risk, row) => (cases[row].baseline > 0 ? risk : 0));
  const compareFigure = (figure: 'right_calls' | 'lost_money_reached', unit: string): Row[] =>
    compare(
      { name: `call list, ${name}`, unit, goal: null },
      {
        ours: ours[figure],
        LightGBM: measurePeer(1)[figure],
        'biggest spenders': biggest_spenders[figure],
        'biggest drop': biggest_drop[figure],
      },
    );
  return [
    ...compareFigure('right_calls', 'right calls'),
    ...compareFigure('lost_money_reached', 'lost money reached'),
    ...compare(
      { name: `call list, ${name}`, unit: 'wrong calls at the same money', better: 'lower', goal: 4 / 3 },
      { ours: 1 - ours.right_calls, LightGBM: 1 - atSameMoney.right_calls },
    ),
    ...compare(
      { name: `call list, ${name}`, unit: 'AUC', goal: 1 },
      {
        ours: auc(
          cases.map(({ fall_risk, priority }) => fall_risk ?? priority),
          falls,
        ),
        LightGBM: auc(peerRisks, falls),
      },
    ),
  ];
}

export default async function (folder: string): Promise<Row[]> {
  using peer = startPeer('falls.py', { packages: ['lightgbm', 'numpy'] });
  const rows: Row[] = [];
  for (const panel of listPanels()) rows.push(...(await comparePanel(peer, folder, panel)));
  return rows;
}
