/** Whether the model and the data can be trusted. */
import { basename } from 'node:path';
import { formatDay } from '../../base/day.ts';
import { outages } from '../../ingest/days/store.ts';
import { listImports } from '../../ingest/imports/store.ts';
import { about, type Routes } from '../../platform/http/routes.ts';
import { listRejections } from '../../platform/inputs/rejections.ts';
import type { Ports } from '../../platform/process/context.ts';
import { keyOf } from '../../registry/store.ts';
import { type Backtest, backtest, latestBacktest } from '../backtest/jobs.ts';
import { watches } from './jobs.ts';

const KIND = { level: 'unit', task: 'churn' } as const;

async function modelHealth(ports: Ports) {
  const [tested, watched] = await Promise.all([latestBacktest(ports, KIND), watches(ports)]);
  return { backtest: tested ?? null, watches: watched.filter((one) => keyOf(one) === keyOf(KIND)).slice(0, 365) };
}

async function dataHealth({ store }: Ports) {
  const [holes, rejections, imports] = await Promise.all([outages(store), listRejections(store), listImports(store)]);
  return {
    held: holes.map((hole) => ({ ...hole, first: formatDay(hole.first), last: formatDay(hole.last) })).reverse(),
    rejections,
    files: imports.slice(0, 20).map(({ id, at, kind, rows, path }) => ({ id, at, kind, rows, name: basename(path) })),
  };
}

export type ModelHealth = Awaited<ReturnType<typeof modelHealth>>;
export type DataHealth = Awaited<ReturnType<typeof dataHealth>>;

export const healthRoutes: Routes = async (api, { ports }) => {
  api.get('/v1/health/model', about("Unit churn's latest backtest, real accuracy and drift"), () => modelHealth(ports));
  api.get('/v1/health/data', about('Held days, rejected records and the latest files'), () => dataHealth(ports));

  // A second request waits for the same backtest, since each takes a core.
  let running: Promise<Backtest> | undefined;
  api.post('/v1/backtest', about('Backtest unit churn, in seconds to minutes'), () => {
    running ??= backtest(ports, KIND).finally(() => {
      running = undefined;
    });
    return running;
  });
};
