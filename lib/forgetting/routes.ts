/** The route that erases an advertiser. */
import { progressQuery, sendProgress } from '../platform/http/progress.ts';
import { describeRoute, idParams, type Routes } from '../platform/http/routes.ts';
import { eraseAdvertiser } from './jobs.ts';

export const forgettingRoutes: Routes = async (api, { context }) => {
  api.delete(
    '/v1/advertisers/:id',
    describeRoute('Erase an advertiser and its units, for good', { params: idParams, querystring: progressQuery }),
    ({ params: { id }, query }, reply) => {
      if (!query.progress) return eraseAdvertiser(context, id);
      // The route's documented answer is the plain result.
      return sendProgress(context, reply, async (progress) => ({
        result: await eraseAdvertiser(context, id, progress),
      })) as never;
    },
  );
};
