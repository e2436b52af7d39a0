/** An account manager's work: whom to call, why, and what was done about each alert. */
import { Readable } from 'node:stream';
import * as z from 'zod';
import type { Level } from '../../../schemas/generated.ts';
import { ALERT_STATES, handleAlert, listInbox } from '../../alerts/inbox/store.ts';
import { subjectQuery } from '../../churn/scoring/routes.ts';
import { about, byId, type Page, page, pageQuery, type Routes, text, texts } from '../../platform/http/routes.ts';
import { scorerInUse } from '../../registry/jobs.ts';
import { describeSubjects } from '../history/store.ts';
import { callsAsCsv, type DescribedCall, describeCalls, storyOf } from './jobs.ts';
import { type CallTotals, callChoices, callKey, callTotals, listCalls, newestScorings } from './store.ts';

export interface CallPage extends Page<DescribedCall> {
  level: Level;
  /** The days that the scores look back on, and ahead to. */
  window: number;
  horizon: number;
  /** Of all that the filter lets through, not only this page. */
  totals: CallTotals;
  scored: Awaited<ReturnType<typeof newestScorings>>;
}

const subject = subjectQuery.omit({ task: true });
const callFilter = subject.extend({
  show: z.enum(['spending', 'warned', 'quiet', 'all']).default('spending'),
  search: z.string().trim().max(200).optional(),
  owner: text,
  category: text,
  advertiser_id: text,
});
const callQuery = pageQuery.extend({ ...callFilter.shape, limit: z.coerce.number().int().min(1).max(200).default(50) });
const namesQuery = z.object({ id: texts });
const inboxQuery = pageQuery.extend({
  state: z.enum(ALERT_STATES).optional(),
  source: text,
  owner: text,
  advertiser_id: text,
  unit_id: texts.optional(),
});
const handling = z
  .strictObject({
    state: z.enum(ALERT_STATES),
    until: z.iso.datetime({ offset: true }).nullable().default(null),
    note: z.string().max(2000).default(''),
  })
  .refine(
    ({ state, until }) => (state === 'snoozed') === (until !== null),
    'a snooze, and only a snooze, needs "until"',
  );

export const callRoutes: Routes = async (api, { ports }) => {
  const { store } = ports;

  api.get(
    '/v1/at-risk',
    about('Units or advertisers by spend at risk, with names, trends and reasons', { querystring: callQuery }),
    async ({ query: { limit, cursor, ...filter } }): Promise<CallPage> => {
      const [{ settings }, scored, calls, totals] = await Promise.all([
        scorerInUse(ports, { level: 'unit', task: 'churn' }),
        newestScorings(store),
        listCalls(store, filter, limit + 1, cursor),
        callTotals(store, filter),
      ]);
      const { items, next } = page(calls, limit, callKey);
      const [{ level }, { window, horizon }] = [filter, settings];
      return { items: await describeCalls(ports, level, items, scored), next, level, window, horizon, totals, scored };
    },
  );
  api.get(
    '/v1/at-risk.csv',
    about('The whole list, for a spreadsheet', { querystring: callFilter }),
    ({ query }, reply) => reply.type('text/csv; charset=utf-8').send(Readable.from(callsAsCsv(ports, query))),
  );
  api.get('/v1/at-risk/choices', about('The owners and categories that the list can be filtered by'), () =>
    callChoices(store),
  );
  api.get(
    '/v1/history/:id',
    about("A unit's or an advertiser's last 90 days: results, risks and actions", {
      params: byId,
      querystring: subject,
    }),
    ({ params, query }) => storyOf(ports, query.level, params.id, query.source),
  );
  api.get(
    '/v1/advertisers',
    about('The names and owners of the advertisers with these ids', { querystring: namesQuery }),
    async ({ query: { id } }) => {
      const units = await describeSubjects(store, 'advertiser', id);
      return units.map(({ source, advertiser_id, advertiser_name, owner }) => ({
        source,
        advertiser_id,
        advertiser_name,
        owner,
      }));
    },
  );

  api.get(
    '/v1/inbox',
    about('Alerts, newest first, each with its state and note', { querystring: inboxQuery }),
    async ({ query: { limit, cursor, ...filter } }) =>
      page(await listInbox(store, filter, limit + 1, cursor), limit, ({ time, id }) => [time, id]),
  );
  api.post(
    '/v1/inbox/:id',
    about('Mark an alert as handled, snoozed or open, with a note', { params: byId, body: handling }),
    ({ params, body }) => handleAlert(store, params.id, body),
  );
};
