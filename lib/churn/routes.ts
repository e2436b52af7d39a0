/** Churn's routes: scores, intent, and the model's health. */
import type { Routes } from '../platform/http/routes.ts';
import { intentRoutes } from './intent/routes.ts';
import { monitoringRoutes } from './monitoring/routes.ts';
import { scoreRoutes } from './scoring/routes.ts';

export const churnRoutes: Routes = async (api, { context }) => {
  for (const routes of [scoreRoutes, intentRoutes, monitoringRoutes]) await api.register(routes, { context });
};
