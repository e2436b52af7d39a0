/** The routes that say what the store holds. */
import { loadNotice } from '../../lib/ingest/status/store.ts';
import { loadReportingCurrency } from '../../lib/platform/clickhouse/reporting-currency.ts';
import { describeRoute, type Routes } from '../../lib/platform/http/routes.ts';
import { loadStatus } from './status.ts';

export const statusRoutes: Routes = async (api, { context }) => {
  api.get('/v1/status', describeRoute('What is stored, the last closed day and the models in use'), () =>
    loadStatus(context),
  );
  // The whole status counts every action, which takes too long for what each of the console's pages shows.
  api.get('/v1/status/brief', describeRoute('The reporting currency, and any notice for all users'), async () => ({
    currency: await loadReportingCurrency(context.store),
    notice: await loadNotice(context.store),
  }));
};
