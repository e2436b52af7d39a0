/** Runs the real jobs through a simulated year, in which advertisers change their behaviour half way. */

import { listAlerts } from '../lib/alerts/store.ts';
import { type Day, formatDay, parseDay } from '../lib/base/day.ts';
import { auc } from '../lib/base/statistics/auc.ts';
import { predictOutcomes } from '../lib/churn/backtest/metrics.ts';
import type { ChurnModel } from '../lib/churn/model/model.ts';
import { defaultSettings } from '../lib/churn/model/settings.ts';
import { monitorModels } from '../lib/churn/monitoring/jobs.ts';
import { scoreDay } from '../lib/churn/scoring/jobs.ts';
import { loadActiveScorer } from '../lib/churn/scoring/scorer-store.ts';
import { retrainIfDue } from '../lib/churn/training/retrain-jobs.ts';
import { loadTrainingHistory } from '../lib/churn/training/store.ts';
import { unpack } from '../lib/churn/windows/unpack.ts';
import { buildLabelledWindows } from '../lib/churn/windows/windows.ts';
import { DEFAULT_SOURCE } from '../lib/ingest/deliveries.ts';
import { ingestFile } from '../lib/ingest/imports/staging-jobs.ts';
import { openContext } from '../lib/platform/process/context.ts';
import { Marketplace } from '../lib/simulator/advertisers/marketplace.ts';
import { compare, type Row } from './harness.ts';

const START = parseDay('2025-01-01');
const CHANGE_DAY = START + 26 * 7;

/** `serve` retrains daily. Retraining less often keeps the run to minutes, and can only understate the benefit. */
const RETRAINING_WEEKS = [18, 26, 34, 42];

export default async function (folder: string): Promise<Row[]> {
  const context = await openContext({ data: folder, env: {} });
  try {
    const market = new Marketplace({ advertisers: 200, start: START, changeOn: CHANGE_DAY });
    const champions: { model: ChurnModel; since: Day }[] = [];
    for (let week = RETRAINING_WEEKS[0]; week <= 52; week++) {
      const { reports, actions } = market.run(START + 7 * week - market.day);
      await ingestFile(context, { kind: 'reports', path: `week ${week}`, batches: [reports] });
      await ingestFile(context, { kind: 'actions', path: `week ${week}`, batches: [actions] });
      const day = market.day - 1;
      if (RETRAINING_WEEKS.includes(week)) {
        for (const { state, gate } of await retrainIfDue(context))
          console.error(`${formatDay(day)} ${state}: ${gate.reason}`);
        champions.push({ model: (await loadActiveScorer(context)).model as ChurnModel, since: day });
      }
      await scoreDay(context, { source: DEFAULT_SOURCE, day });
      await monitorModels(context);
    }
    console.error(`${formatDay(CHANGE_DAY)} behaviour changed`);
    for (const { time, message } of await listAlerts(context.store, { kind: 'drift' }, 100)) {
      console.error(`${time.slice(0, 10)} ${message}`);
    }

    const markets = unpack((await loadTrainingHistory(context.store, defaultSettings())).markets);
    const computeAuc = (model: ChurnModel, from: Day, through: Day): number => {
      const windows = buildLabelledWindows(markets, model.settings, from, through).filter(
        (window) => window.stillSpending,
      );
      const risks = predictOutcomes(model, windows).map(({ risk }) => risk);
      return auc(
        risks,
        windows.map(({ positive }) => positive),
      );
    };
    const [first, frozen, , last] = champions;
    return compare(
      { name: 'Retraining after a change of behaviour (simulated)', unit: 'AUC, still spending', goal: null },
      {
        ours: computeAuc(last.model, last.since, market.day - 1),
        'frozen at the change': computeAuc(frozen.model, last.since, market.day - 1),
        'before the change': computeAuc(first.model, first.since, CHANGE_DAY - 1),
      },
    );
  } finally {
    await context.store.close();
  }
}
