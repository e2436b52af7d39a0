/** Compares the default model with a tuned LightGBM. Both train up to a cut-off, and predict the same later windows. */

import { sum } from '../lib/base/numbers.ts';
import { noProgress } from '../lib/base/progress.ts';
import { auc } from '../lib/base/statistics/auc.ts';
import { calibrationError } from '../lib/base/statistics/calibration-error.ts';
import { cumulativeGain } from '../lib/base/statistics/lift.ts';
import { scoreWindows } from '../lib/churn/scoring/score-windows.ts';
import { fitModel } from '../lib/churn/training/fit-in-parallel.ts';
import type { LabelledWindow } from '../lib/churn/windows/windows.ts';
import { assertSame, compare, type Row } from './harness.ts';
import { type Panel, realPanels, simulatedPanel, testWindows } from './panels.ts';
import { type Peer, startPeer } from './python.ts';

/** A single panel meets its goal if our AUC is at most this far behind. */
const MAX_AUC_DEFICIT = 0.02;

interface Forecast {
  risk: number[];
  spendAtRisk: number[];
}

async function predictWithAdkeep({ market, settings, cutoff }: Panel, windows: LabelledWindow[]): Promise<Forecast> {
  const scores = scoreWindows(await fitModel([market], settings, cutoff, noProgress), 'bench', windows);
  return {
    risk: scores.map((score) => score.churn_risk ?? NaN),
    spendAtRisk: scores.map((score) => score.spend_at_risk),
  };
}

/** The peer reads the files and makes its own windows and labels, which must equal ours. */
async function predictWithLightGbm(
  peer: Peer,
  { files, settings, cutoff, signals }: Panel,
  windows: LabelledWindow[],
): Promise<Forecast> {
  type Answer = { unit_id: string[] } & Record<'day' | 'churned' | 'risk' | 'spend_at_risk', number[]>;
  const answer = await peer.call<Answer>('backtest', { ...files, epsilon: settings.epsilon, cutoff, signals });
  const rows = new Map(answer.unit_id.map((unit, row) => [`${answer.day[row]} ${unit}`, row]));
  const alignToWindows = (column: number[]): number[] =>
    windows.map(({ asOf, unitId }) => column[rows.get(`${asOf} ${unitId}`) ?? -1]);
  assertSame(
    'labels',
    windows.map(({ positive }) => +positive),
    alignToWindows(answer.churned),
  );
  return { risk: alignToWindows(answer.risk), spendAtRisk: alignToWindows(answer.spend_at_risk) };
}

async function comparePanel(peer: Peer, panel: Panel): Promise<{ auc: Row; rows: Row[] }> {
  const windows = testWindows(panel).filter((window) => window.stillSpending);
  const labels = windows.map(({ positive }) => positive);
  const lost = windows.map(({ lostSpend }) => lostSpend);
  const ourForecast = await predictWithAdkeep(panel, windows);
  const peerForecast = await predictWithLightGbm(peer, panel, windows);
  const measureBoth = (measure: (forecast: Forecast) => number) => ({
    ours: measure(ourForecast),
    LightGBM: measure(peerForecast),
  });
  const aucs = measureBoth(({ risk }) => auc(risk, labels));
  const capturedShares = measureBoth(({ spendAtRisk }) => cumulativeGain(spendAtRisk, lost));
  const biggestFirst = cumulativeGain(
    windows.map(({ cost }) => cost),
    lost,
  );

  const [ranking] = compare(
    { name: `churn, ${panel.name}`, unit: 'AUC', goal: 1 - MAX_AUC_DEFICIT / aucs.LightGBM },
    aucs,
  );
  const lostSpendRow = { name: `lost spend, ${panel.name}`, unit: 'share in the top tenth' };
  const rows = [
    ranking,
    ...compare(
      { name: `calibration, ${panel.name}`, unit: 'mean error', better: 'lower', goal: null },
      measureBoth(({ risk }) => calibrationError(risk, labels)),
    ),
    ...compare({ ...lostSpendRow, goal: 1 }, { ours: capturedShares.ours, 'biggest spenders first': biggestFirst }),
    ...compare({ ...lostSpendRow, goal: null }, capturedShares),
  ];
  return { auc: ranking, rows };
}

/** The goal of 4/3 means a quarter less error than LightGBM. */
function compareMeanError(name: string, aucs: Row[]): Row[] {
  const error = (side: 'ours' | 'peer'): number => 1 - sum(aucs.map((row) => row[side])) / aucs.length;
  const figures = { ours: error('ours'), LightGBM: error('peer') };
  return aucs.length > 0 ? compare({ name, unit: '1 - AUC', better: 'lower', goal: 4 / 3 }, figures) : [];
}

export default async function (folder: string): Promise<Row[]> {
  using peer = startPeer('boosting.py', { packages: ['lightgbm', 'numpy', 'polars'] });
  const real = [];
  for (const panel of realPanels()) real.push(await comparePanel(peer, panel));
  const simulated = await comparePanel(peer, await simulatedPanel(folder));
  const withSignals = await comparePanel(peer, await simulatedPanel(folder, true));
  return [
    ...[...real, simulated, withSignals].flatMap(({ rows }) => rows),
    ...compareMeanError(
      'churn error, mean of the real panels',
      real.map((panel) => panel.auc),
    ),
    ...compareMeanError('churn error, simulated', [simulated.auc]),
  ];
}
