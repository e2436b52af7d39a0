/** The routes that close a day, import a file and report on the health of the data. */
import { basename } from 'node:path';
import * as z from 'zod';
import { formatDay, parseDay } from '../base/day.ts';
import { describeRoute, type Routes } from '../platform/http/routes.ts';
import { listRejections } from '../platform/inputs/rejections.ts';
import type { Context } from '../platform/process/context.ts';
import { closeDay } from './days/jobs.ts';
import { listOutages } from './days/store.ts';
import { DEFAULT_SOURCE } from './deliveries.ts';
import { fileRoutes } from './imports/routes.ts';
import { type ImportKind, listImports } from './imports/store.ts';

const MAX_LISTED_FILES = 20;

const closeRequest = {
  params: z.object({
    day: z.iso.date('must be a day, as YYYY-MM-DD').refine((day) => day >= '1970', 'is before 1970'),
  }),
  querystring: z.object({ source: z.string().trim().min(1).default(DEFAULT_SOURCE) }),
};

async function loadDataHealth({ store }: Context) {
  const [outages, rejections, imports] = await Promise.all([
    listOutages(store),
    listRejections(store),
    listImports(store),
  ]);
  return {
    held: outages.map((run) => ({ ...run, first: formatDay(run.first), last: formatDay(run.last) })).reverse(),
    rejections,
    files: imports
      .slice(0, MAX_LISTED_FILES)
      .map(({ id, at, kind, rows, path }) => ({ id, at, kind, rows, name: basename(path) })),
  };
}

export type DataHealth = Awaited<ReturnType<typeof loadDataHealth>>;

export function ingestRoutes(importKinds: ImportKind[]): Routes {
  return async (api, { context }) => {
    api.post(
      '/v1/days/:day/close',
      describeRoute("The sender's word that a day's reports are all in", closeRequest, 'send'),
      async ({ params: { day }, query: { source } }) => {
        await closeDay(context, source, parseDay(day));
        context.wake('score-days');
        return { source, day, state: 'closed' };
      },
    );

    api.get('/v1/health/data', describeRoute('Held days, rejected records and the latest files'), () =>
      loadDataHealth(context),
    );

    await api.register(fileRoutes(importKinds), { context });
  };
}
