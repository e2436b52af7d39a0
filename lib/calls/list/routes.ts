/** The HTTP routes of the call list. */
import { Mutex } from 'es-toolkit';
import * as z from 'zod';
import { parseDay } from '../../base/day.ts';
import { listClosedRanges } from '../../ingest/days/store.ts';
import { pageQuery, toOffset, toPage } from '../../platform/http/pagination.ts';
import { describeRoute, optionalText, type Routes, repeatedText } from '../../platform/http/routes.ts';
import { loadCallEffect } from '../holdout/jobs.ts';
import type { CallList } from './call.ts';
import { addCallDetails, type CallRequest, loadCallList } from './jobs.ts';
import { renderCallCsv } from './render.ts';
import type { Call } from './row.ts';

export interface CallListPage<Item extends Call = Call> extends CallList {
  items: Item[];
  next: string | null;
}

const MAX_DETAILED_ROWS = 200;

/** A bare `?all` means true. */
const flag = z.stringbool({ truthy: ['', 'true', '1', 'yes'] }).default(false);
const filterQuery = z.object({
  as_of: z.iso.date().optional(),
  owner: repeatedText.optional(),
  id: optionalText,
  source: optionalText,
  search: z.string().trim().max(200).optional(),
  all: flag,
  limit: z.coerce.number().int().min(1).optional(),
});
const listQuery = filterQuery
  .extend({ cursor: pageQuery.shape.cursor, details: flag })
  .refine(
    ({ details, limit = Infinity }) => !details || limit <= MAX_DETAILED_ROWS,
    `"details" needs a "limit" of at most ${MAX_DETAILED_ROWS}`,
  );

export const listRoutes: Routes = async (api, { context }) => {
  // Requests for a day that has no scores yet would otherwise each score it. A past day may need a model of its own,
  // which the latest list must not wait for.
  const mutexes = { latest: new Mutex(), past: new Mutex() };

  async function loadList({ as_of, ...request }: CallRequest & { as_of?: string }): Promise<CallList> {
    if (!as_of && (await listClosedRanges(context.store)).length === 0) {
      return { as_of: null, currency: null, sources: [], items: [] };
    }
    const mutex = as_of ? mutexes.past : mutexes.latest;
    await mutex.acquire();
    return loadCallList(context, { ...request, asOf: as_of ? parseDay(as_of) : undefined }).finally(() =>
      mutex.release(),
    );
  }

  api.get(
    '/v1/calls',
    describeRoute('The advertisers that are worth a call, with their risk, loss and reasons', {
      querystring: listQuery,
    }),
    async ({ query: { cursor, details, limit = Infinity, ...filter } }): Promise<CallListPage> => {
      const offset = toOffset(cursor);
      const list = await loadList({ ...filter, offset, limit: limit + 1 });
      const page = { ...list, ...toPage(list.items, limit, () => [String(offset + limit)]) };
      return details ? { ...page, items: await addCallDetails(context, page, offset) } : page;
    },
  );
  api.get('/v1/calls/effect', describeRoute('The spend that calls save, measured against the holdout'), () =>
    loadCallEffect(context),
  );
  api.get(
    '/v1/calls.csv',
    describeRoute('The call list, for a spreadsheet', { querystring: filterQuery }),
    async ({ query }, reply) => reply.type('text/csv; charset=utf-8').send(renderCallCsv(await loadList(query))),
  );
};
