/** `GET /v1/status`. */
import { describeRoute, type Routes } from '../../lib/platform/http/routes.ts';
import { loadStatus } from './status.ts';

export const statusRoutes: Routes = async (api, { context }) => {
  api.get('/v1/status', describeRoute('What is stored, the last closed day and the models in use'), () =>
    loadStatus(context),
  );
};
