/** Every route of the HTTP API. */
import { alertRoutes } from '../lib/alerts/routes.ts';
import { auctionRoutes } from '../lib/auction/routes.ts';
import { backtestRoutes } from '../lib/calls/backtest/routes.ts';
import { trainingRoutes } from '../lib/calls/model/routes.ts';
import { callRoutes } from '../lib/calls/routes.ts';
import { churnRoutes } from '../lib/churn/routes.ts';
import { couponRoutes } from '../lib/coupons/routes.ts';
import { forgettingRoutes } from '../lib/forgetting/routes.ts';
import { ingestRoutes } from '../lib/ingest/routes.ts';
import { createPeopleHooks, peopleRoutes } from '../lib/people/routes.ts';
import { createInputRoutes } from '../lib/platform/http/input-routes.ts';
import type { Routes } from '../lib/platform/http/routes.ts';
import { registryRoutes } from '../lib/registry/routes.ts';
import { consoleRoutes } from './api/console-routes.ts';
import { importKinds } from './import-kinds.ts';
import { inputs } from './inputs.ts';
import { statusRoutes } from './status/routes.ts';

export const routes: Routes[] = [
  createPeopleHooks(inputs.map(({ name }) => name)),
  createInputRoutes(inputs),
  ingestRoutes(importKinds),
  statusRoutes,
  churnRoutes,
  alertRoutes,
  registryRoutes,
  callRoutes,
  trainingRoutes,
  backtestRoutes,
  couponRoutes,
  auctionRoutes,
  forgettingRoutes,
  peopleRoutes,
  consoleRoutes,
];
