/** Reports and actions coming in, and what is stored. */
import * as z from 'zod';
import { type Action, actionSchema, type Report, reportSchema } from '../../schemas/generated.ts';
import { status } from '../../services/status.ts';
import { parseDay } from '../base/day.ts';
import { UserError } from '../base/errors.ts';
import { actionReceiver } from '../churn/scoring/live-jobs.ts';
import { about, addBatchRoute, type Routes } from '../platform/http/routes.ts';
import type { Ports } from '../platform/process/context.ts';
import { closeDay } from './days/jobs.ts';
import { changedSources, listDays } from './days/store.ts';
import { DEFAULT_SOURCE } from './deliveries.ts';
import { ingestReports } from './jobs.ts';

const params = z.object({
  day: z.iso.date('must be a day, as YYYY-MM-DD').refine((day) => day >= '1970', 'is before 1970'),
});
const querystring = z.object({ source: z.string().trim().min(1).default(DEFAULT_SOURCE) });

/** Closing a day of a misspelt source would bring that source into being, and leave the real day open. */
async function requireSource({ store, caughtUp }: Ports, source: string): Promise<void> {
  await caughtUp();
  const known = new Set([...(await changedSources(store)), ...(await listDays(store)).map((day) => day.source)]);
  if (known.size === 0 || known.has(source)) return;
  const advice = `Give ?source= one of: ${[...known].join(', ')}.`;
  throw new UserError('not-found', `Source "${source}" has no reports. ${advice}`);
}

export const recordRoutes: Routes = async (api, { ports }) => {
  addBatchRoute<Report>(api, ports, 'reports', reportSchema, (reports) => ingestReports(ports, reports));

  addBatchRoute<Action>(api, ports, 'actions', actionSchema, actionReceiver(ports));

  api.post(
    '/v1/days/:day/close',
    about("The sender's word that a day's reports are all in", { params, querystring }, 'send'),
    async ({ params: { day }, query: { source } }) => {
      await requireSource(ports, source);
      await closeDay(ports, source, parseDay(day));
      ports.wake('score-days');
      return { source, day, state: 'closed' };
    },
  );

  api.get('/v1/status', about('What is stored, the last closed day and the models in use'), () => status(ports));
};
