/** The routes that say how far the unit churn model can be trusted. */
import { describeRoute, type Routes } from '../../platform/http/routes.ts';
import type { Context } from '../../platform/process/context.ts';
import { formatModelKey } from '../../registry/models.ts';
import { type Backtest, loadLatestBacktest } from '../backtest/jobs.ts';
import { UNIT_CHURN } from '../training/card.ts';
import { listMonitorReports } from './jobs.ts';
import type { MonitorReport } from './report.ts';

const MAX_REPORTS = 365;

export interface ModelHealth {
  backtest: Backtest | null;
  watches: MonitorReport[];
}

async function loadModelHealth(context: Context): Promise<ModelHealth> {
  const [latest, reports] = await Promise.all([loadLatestBacktest(context, UNIT_CHURN), listMonitorReports(context)]);
  const watches = reports.filter((report) => formatModelKey(report) === formatModelKey(UNIT_CHURN));
  return { backtest: latest ?? null, watches: watches.slice(0, MAX_REPORTS) };
}

export const monitoringRoutes: Routes = async (api, { context }) => {
  api.get('/v1/health/model', describeRoute("Unit churn's latest backtest, real accuracy and drift"), () =>
    loadModelHealth(context),
  );
};
