/** The default model beside a tuned LightGBM: both learn up to a cut-off, and are judged on the same later windows. */

import { sum } from '../lib/base/numbers.ts';
import { noProgress } from '../lib/base/progress.ts';
import { auc, calibrationError, caught } from '../lib/base/statistics/classification.ts';
import { scoreWindows } from '../lib/churn/scoring/score-windows.ts';
import { fitModel } from '../lib/churn/training/fit-in-parallel.ts';
import type { LabelledWindow } from '../lib/churn/windows/windows.ts';
import { assertSame, compare, type Row } from './harness.ts';
import { type Panel, realPanels, simulatedPanel, testWindows } from './panels.ts';
import { type Peer, startPeer } from './python.ts';

interface Forecast {
  risk: number[];
  spendAtRisk: number[];
}

async function ours({ market, settings, cutoff }: Panel, windows: LabelledWindow[]): Promise<Forecast> {
  const scores = scoreWindows(await fitModel([market], settings, cutoff, noProgress), 'bench', windows);
  return {
    risk: scores.map((score) => score.churn_risk ?? NaN),
    spendAtRisk: scores.map((score) => score.spend_at_risk),
  };
}

/** The peer reads the files and makes its own windows and labels, which must come out as ours do. */
async function lightGbm(peer: Peer, { files, settings, cutoff }: Panel, windows: LabelledWindow[]): Promise<Forecast> {
  type Answer = { unit_id: string[] } & Record<'day' | 'churned' | 'risk' | 'spend_at_risk', number[]>;
  const answer = await peer.call<Answer>('backtest', { ...files, epsilon: settings.epsilon, cutoff });
  const rows = new Map(answer.unit_id.map((unit, row) => [`${answer.day[row]} ${unit}`, row]));
  const aligned = (column: number[]): number[] =>
    windows.map(({ asOf, unitId }) => column[rows.get(`${asOf} ${unitId}`) ?? -1]);
  assertSame(
    'labels',
    windows.map(({ positive }) => +positive),
    aligned(answer.churned),
  );
  return { risk: aligned(answer.risk), spendAtRisk: aligned(answer.spend_at_risk) };
}

async function contest(peer: Peer, panel: Panel): Promise<{ auc: Row; rows: Row[] }> {
  const windows = testWindows(panel).filter((window) => window.stillSpending);
  const [labels, lost] = [windows.map(({ positive }) => positive), windows.map(({ lostSpend }) => lostSpend)];
  const [our, their] = [await ours(panel, windows), await lightGbm(peer, panel, windows)];
  const both = (measure: (forecast: Forecast) => number) => ({ ours: measure(our), LightGBM: measure(their) });
  const aucs = both(({ risk }) => auc(risk, labels));
  const catches = both(({ spendAtRisk }) => caught(spendAtRisk, lost));
  const biggestFirst = caught(
    windows.map(({ cost }) => cost),
    lost,
  );

  // A single panel may be 0.02 behind.
  const [ranking] = compare({ name: `churn, ${panel.name}`, unit: 'AUC', goal: 1 - 0.02 / aucs.LightGBM }, aucs);
  const catching = { name: `lost spend, ${panel.name}`, unit: 'share in the top tenth' };
  const rows = [
    ranking,
    ...compare(
      { name: `calibration, ${panel.name}`, unit: 'mean error', better: 'lower', goal: null },
      both(({ risk }) => calibrationError(risk, labels)),
    ),
    ...compare({ ...catching, goal: 1 }, { ours: catches.ours, 'biggest spenders first': biggestFirst }),
    ...compare({ ...catching, goal: null }, catches),
  ];
  return { auc: ranking, rows };
}

/** The aim is a quarter less error than LightGBM. */
function meanError(name: string, aucs: Row[]): Row[] {
  const error = (side: 'ours' | 'peer'): number => 1 - sum(aucs.map((row) => row[side])) / aucs.length;
  const figures = { ours: error('ours'), LightGBM: error('peer') };
  return aucs.length > 0 ? compare({ name, unit: '1 - AUC', better: 'lower', goal: 4 / 3 }, figures) : [];
}

export default async function (folder: string): Promise<Row[]> {
  using peer = startPeer('boosting.py', { packages: ['lightgbm', 'numpy', 'polars'] });
  const real = [];
  for (const panel of realPanels()) real.push(await contest(peer, panel));
  const simulated = await contest(peer, await simulatedPanel(folder));
  return [
    ...[...real, simulated].flatMap(({ rows }) => rows),
    ...meanError(
      'churn error, mean of the real panels',
      real.map((panel) => panel.auc),
    ),
    ...meanError('churn error, simulated', [simulated.auc]),
  ];
}
