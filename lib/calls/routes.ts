/** The HTTP routes of the call list, and of a unit's or an advertiser's history. */
import { Readable } from 'node:stream';
import * as z from 'zod';
import type { Level } from '../../schemas/generated.ts';
import { subjectQuery } from '../churn/scoring/routes.ts';
import { loadActiveScorer } from '../churn/scoring/scorer-store.ts';
import { type Page, pageQuery, toOffset, toPage } from '../platform/http/pagination.ts';
import { describeRoute, idParams, optionalText, type Routes, repeatedText } from '../platform/http/routes.ts';
import { type DescribedCall, describeCalls, streamCallsAsCsv } from './at-risk/jobs.ts';
import {
  type CallTotals,
  callCursor,
  type LatestScoring,
  listCalls,
  listFilterChoices,
  listLatestScorings,
  sumCalls,
} from './at-risk/store.ts';
import { contactRoutes } from './contacts/routes.ts';
import { listAdvertiserUnits, loadHistory } from './history/jobs.ts';
import { findSubjects, searchAdvertisers } from './history/store.ts';
import { listRoutes } from './list/routes.ts';

export interface CallPage extends Page<DescribedCall> {
  level: Level;
  /** How many days the scores look back on, and how many they look ahead to. */
  window: number;
  horizon: number;
  /** These cover every row that matches the filter, and not only this page. */
  totals: CallTotals;
  scored: LatestScoring[];
}

const levelAndSource = subjectQuery.omit({ task: true });
const callFilter = levelAndSource.extend({
  show: z.enum(['spending', 'warned', 'quiet', 'all']).default('spending'),
  search: z.string().trim().max(200).optional(),
  owner: optionalText,
  category: optionalText,
  advertiser_id: optionalText,
});
const callQuery = pageQuery.extend({ ...callFilter.shape, limit: z.coerce.number().int().min(1).max(200).default(50) });
const advertisersQuery = z
  .object({
    id: repeatedText.optional(),
    search: z.string().trim().min(1).max(200).optional(),
    limit: pageQuery.shape.limit,
  })
  .refine(({ id, search }) => !id !== !search, 'give either "id" or "search"');
const unitsQuery = pageQuery.extend({ source: optionalText });

export const callRoutes: Routes = async (api, { context }) => {
  const { store } = context;
  await api.register(listRoutes, { context });
  await api.register(contactRoutes, { context });

  api.get(
    '/v1/at-risk',
    describeRoute('Units or advertisers by spend at risk, with names, trends and reasons', { querystring: callQuery }),
    async ({ query: { limit, cursor, ...filter } }): Promise<CallPage> => {
      const [{ settings }, scored, calls, totals] = await Promise.all([
        loadActiveScorer(context, { level: 'unit', task: 'churn' }),
        listLatestScorings(store),
        listCalls(store, filter, limit + 1, cursor),
        sumCalls(store, filter),
      ]);
      const { items, next } = toPage(calls, limit, callCursor);
      const { level } = filter;
      const { window, horizon } = settings;
      return {
        items: await describeCalls(context, level, items, scored),
        next,
        level,
        window,
        horizon,
        totals,
        scored,
      };
    },
  );
  api.get(
    '/v1/at-risk.csv',
    describeRoute('The whole list, for a spreadsheet', { querystring: callFilter }),
    ({ query }, reply) => reply.type('text/csv; charset=utf-8').send(Readable.from(streamCallsAsCsv(context, query))),
  );
  api.get('/v1/at-risk/choices', describeRoute('The owners and categories that the list can be filtered by'), () =>
    listFilterChoices(store),
  );
  api.get(
    '/v1/history/:id',
    describeRoute("A unit's or an advertiser's last 90 days: results, risks and actions", {
      params: idParams,
      querystring: levelAndSource,
    }),
    ({ params, query }) => loadHistory(context, query.level, params.id, query.source),
  );
  api.get(
    '/v1/advertisers',
    describeRoute('The names and owners of advertisers, found by their ids or by part of a name', {
      querystring: advertisersQuery,
    }),
    async ({ query: { id, search = '', limit } }) => {
      const ids = id ?? (await searchAdvertisers(store, search, limit));
      const units = await findSubjects(store, 'advertiser', ids);
      units.sort((a, b) => ids.indexOf(a.advertiser_id) - ids.indexOf(b.advertiser_id));
      return units.map(({ source, advertiser_id, advertiser_name, owner }) => ({
        source,
        advertiser_id,
        advertiser_name,
        owner,
      }));
    },
  );
  api.get(
    '/v1/advertisers/:id/units',
    describeRoute("All of an advertiser's units, with those whose spend has dropped most first", {
      params: idParams,
      querystring: unitsQuery,
    }),
    async ({ params, query: { source, limit, cursor } }) => {
      const offset = toOffset(cursor);
      const units = await listAdvertiserUnits(context, params.id, { source, offset, limit: limit + 1 });
      return toPage(units, limit, () => [String(offset + limit)]);
    },
  );
};
