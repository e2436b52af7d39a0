/** The routes that run the backtests, and that give the call list's latest. */
import { UNIT_CHURN } from '../../churn/training/card.ts';
import { createLongWork, progressQuery } from '../../platform/http/progress.ts';
import { describeRoute, type Routes } from '../../platform/http/routes.ts';
import { backtestBoth, loadCallBacktest } from './jobs.ts';

export const backtestRoutes: Routes = async (api, { context }) => {
  const runBacktest = createLongWork(context, 'A backtest');
  api.post(
    '/v1/backtest',
    describeRoute('Backtest the call list and unit churn, in seconds to minutes', { querystring: progressQuery }),
    ({ query }, reply) => runBacktest(query, reply, (progress) => backtestBoth(context, { ...UNIT_CHURN, progress })),
  );
  api.get('/v1/calls/backtest', describeRoute("The call list's latest backtest"), () => loadCallBacktest(context));
};
