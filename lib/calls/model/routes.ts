/** The route that trains the churn model and the call list's model. */
import { createLongWork, progressQuery } from '../../platform/http/progress.ts';
import { describeRoute, type Routes } from '../../platform/http/routes.ts';
import { trainModels } from './training-jobs.ts';

export const trainingRoutes: Routes = async (api, { context }) => {
  const runTraining = createLongWork(context, 'A training');
  api.post(
    '/v1/models/train',
    describeRoute("Train the churn model and the call list's model", { querystring: progressQuery }),
    ({ query }, reply) => runTraining(query, reply, (progress) => trainModels(context, { progress })),
  );
};
