/** The route that erases an advertiser. */
import { describeRoute, idParams, type Routes } from '../platform/http/routes.ts';
import { eraseAdvertiser } from './jobs.ts';

export const forgettingRoutes: Routes = async (api, { context }) => {
  api.delete(
    '/v1/advertisers/:id',
    describeRoute('Erase an advertiser and its units, for good', { params: idParams }),
    ({ params }) => eraseAdvertiser(context, params.id),
  );
};
