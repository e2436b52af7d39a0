/** The routes that close days, release held data, import a file and report on the health of the data. */
import * as z from 'zod';
import { type DayRange, formatDay, parseDay } from '../base/day.ts';
import { describeRoute, type Routes } from '../platform/http/routes.ts';
import { listRejections } from '../platform/inputs/rejections.ts';
import type { Context } from '../platform/process/context.ts';
import { closeDays, reopenDays } from './days/jobs.ts';
import { listOutages } from './days/store.ts';
import { DEFAULT_SOURCE } from './deliveries.ts';
import { listIncidents } from './feeds/jobs.ts';
import { listHeld, requireRelease } from './holds/jobs.ts';
import { fileRoutes, toListedFile } from './imports/routes.ts';
import { type ImportKind, listImports } from './imports/store.ts';

const MAX_LISTED_FILES = 20;

const isoDay = z.iso.date('must be a day, as YYYY-MM-DD').refine((day) => day >= '1970', 'is before 1970');
const sourceName = z.string().trim().min(1);

const dayRequest = <Shape extends z.ZodRawShape>(more: Shape) => ({
  params: z.object({ day: isoDay }),
  querystring: z.object({ source: sourceName.default(DEFAULT_SOURCE), through: isoDay.optional(), ...more }),
});

const toRange = (day: string, through = day): DayRange => ({ from: parseDay(day), through: parseDay(through) });

async function loadDataHealth(context: Context) {
  const { store } = context;
  const [incidents, outages, rejections, imports] = await Promise.all([
    listIncidents(context),
    listOutages(store),
    listRejections(store),
    listImports(store),
  ]);
  return {
    held: outages.map((run) => ({ ...run, first: formatDay(run.first), last: formatDay(run.last) })).reverse(),
    incidents: incidents.map((run) => ({ ...run, first: formatDay(run.first), last: formatDay(run.last) })).reverse(),
    rejections,
    files: imports.slice(0, MAX_LISTED_FILES).map(toListedFile),
  };
}

export type DataHealth = Awaited<ReturnType<typeof loadDataHealth>>;

export function ingestRoutes(importKinds: ImportKind[]): Routes {
  return async (api, { context }) => {
    api.post(
      '/v1/days/:day/close',
      describeRoute(
        "The sender's word that a day's reports are all in",
        dayRequest({ force: z.stringbool().optional() }),
        'send',
      ),
      async ({ params: { day }, query: { source, through, force } }) => {
        const waiting = await closeDays(context, source, toRange(day, through), force);
        context.wake('score-days');
        return { source, day, state: waiting.length > 0 ? 'waiting' : 'closed' };
      },
    );

    api.post(
      '/v1/days/:day/reopen',
      describeRoute('Open a day again, and withdraw what was made from it', dayRequest({})),
      async ({ params: { day }, query: { source, through } }) => {
        await reopenDays(context, source, toRange(day, through));
        context.wake('score-days');
        return { source, day, state: 'open' };
      },
    );

    api.post(
      '/v1/days/:day/release',
      describeRoute("Take a day's held data as right", dayRequest({ id: z.string().optional() })),
      async ({ params: { day }, query: { source, through, id } }) => {
        const released = await requireRelease(context, source, toRange(day, through), id);
        context.wake('score-days');
        return { source, day, released };
      },
    );

    api.get(
      '/v1/holds',
      describeRoute('The advertisers and values that are held', {
        querystring: z.object({ source: sourceName.optional() }),
      }),
      async ({ query: { source } }) => ({ items: await listHeld(context, source) }),
    );

    api.get('/v1/health/data', describeRoute('Held days, rejected records and the latest files'), () =>
      loadDataHealth(context),
    );

    await api.register(fileRoutes(importKinds), { context });
  };
}
