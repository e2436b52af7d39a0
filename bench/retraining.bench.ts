/** A simulated year, through the real jobs, in which advertisers change their behaviour half way. */

import { listAlerts } from '../lib/alerts/store.ts';
import { type Day, formatDay, parseDay } from '../lib/base/day.ts';
import { auc } from '../lib/base/statistics/classification.ts';
import { outcomesOf } from '../lib/churn/backtest/figures.ts';
import type { ChurnModel } from '../lib/churn/model/model.ts';
import { defaultSettings } from '../lib/churn/model/settings.ts';
import { monitor } from '../lib/churn/monitoring/jobs.ts';
import { scoreDay } from '../lib/churn/scoring/jobs.ts';
import { retrainIfDue } from '../lib/churn/training/retrain-jobs.ts';
import { readPast } from '../lib/churn/training/store.ts';
import { unpack } from '../lib/churn/windows/unpack.ts';
import { labelledWindows } from '../lib/churn/windows/windows.ts';
import { DEFAULT_SOURCE } from '../lib/ingest/deliveries.ts';
import { ingestFile } from '../lib/ingest/jobs.ts';
import { openPorts } from '../lib/platform/process/context.ts';
import { scorerInUse } from '../lib/registry/jobs.ts';
import { Marketplace } from '../lib/simulator/marketplace.ts';
import { compare, type Row } from './harness.ts';

const start = parseDay('2025-01-01');
const changeOn = start + 26 * 7;

/** `serve` retrains daily. This keeps the run to minutes, and can only make the retrained model look worse. */
const RETRAINING_WEEKS = [18, 26, 34, 42];

export default async function (folder: string): Promise<Row[]> {
  const ports = await openPorts({ data: folder, env: {} });
  try {
    const market = new Marketplace({ advertisers: 200, start, changeOn });
    const champions: { model: ChurnModel; since: Day }[] = [];
    for (let week = RETRAINING_WEEKS[0]; week <= 52; week++) {
      const { reports, actions } = market.run(start + 7 * week - market.day);
      await ingestFile(ports, { kind: 'reports', path: `week ${week}`, batches: [reports] });
      await ingestFile(ports, { kind: 'actions', path: `week ${week}`, batches: [actions] });
      const day = market.day - 1;
      if (RETRAINING_WEEKS.includes(week)) {
        for (const { state, gate } of await retrainIfDue(ports))
          console.error(`${formatDay(day)} ${state}: ${gate.reason}`);
        champions.push({ model: (await scorerInUse(ports)).model as ChurnModel, since: day });
      }
      await scoreDay(ports, { source: DEFAULT_SOURCE, day });
      await monitor(ports);
    }
    console.error(`${formatDay(changeOn)} behaviour changed`);
    for (const { time, message } of await listAlerts(ports.store, { kind: 'drift' }, 100)) {
      console.error(`${time.slice(0, 10)} ${message}`);
    }

    const markets = unpack((await readPast(ports.store, defaultSettings())).markets);
    const aucOf = (model: ChurnModel, from: Day, through: Day): number => {
      const windows = labelledWindows(markets, model.settings, from, through).filter((window) => window.stillSpending);
      const risks = outcomesOf(model, windows).map(({ risk }) => risk);
      return auc(
        risks,
        windows.map(({ positive }) => positive),
      );
    };
    const [first, frozen, , last] = champions;
    return compare(
      { name: 'Retraining after a change of behaviour (simulated)', unit: 'AUC, still spending', goal: null },
      {
        ours: aucOf(last.model, last.since, market.day - 1),
        'frozen at the change': aucOf(frozen.model, last.since, market.day - 1),
        'before the change': aucOf(first.model, first.since, changeOn - 1),
      },
    );
  } finally {
    await ports.store.close();
  }
}
