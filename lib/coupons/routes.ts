/** The HTTP routes that control the coupon programme, list its coupons and report their effect. */
import * as z from 'zod';
import { couponSchema } from '../../schemas/generated.ts';
import { loadReportingCurrency } from '../platform/clickhouse/reporting-currency.ts';
import { pageQuery, pageResponse, toPage } from '../platform/http/pagination.ts';
import { describeRoute, optionalText, type Routes } from '../platform/http/routes.ts';
import { toJsonSchema } from '../records/json-schema.ts';
import { previewCoupons, reportCoupons } from './jobs.ts';
import { HOLDOUT_SHARES, MAX_BUDGET } from './programme.ts';
import { changeProgramme, setExcluded } from './programme-store.ts';
import { renderCsv } from './render.ts';
import { listCoupons } from './store.ts';

const filterQuery = z.object({
  search: z.string().trim().max(200).optional(),
  day: z.iso.date().optional(),
  source: optionalText,
  advertiser_id: optionalText,
  arm: z.enum(['treated', 'holdout']).optional(),
});

const querystring = pageQuery.extend(filterQuery.shape);

/** A spreadsheet opens no more rows than this. */
const MAX_CSV_ROWS = 2 ** 20 - 1;

const amount = z.number().min(0).max(MAX_BUDGET);
const terms = z.strictObject({
  budget: amount.nullish(),
  min_amount: amount.nullish(),
  max_amount: amount.min(0.01).nullish(),
  holdout_share: z.number().min(HOLDOUT_SHARES.min).max(HOLDOUT_SHARES.max).nullish(),
});
const exclusion = z.strictObject({ advertiser_id: z.string().min(1), excluded: z.boolean() });

const listedCouponSchema = toJsonSchema({
  ...couponSchema,
  fields: [
    ...couponSchema.fields,
    { name: 'redeemed', type: 'double', format: 'money' },
    { name: 'advertiser_name', type: ['null', 'string'] },
  ],
});

export const couponRoutes: Routes = async (api, { context }) => {
  api.get(
    '/v1/coupons',
    describeRoute('Coupons and their holdout, newest first', {
      querystring,
      response: pageResponse(listedCouponSchema),
    }),
    async ({ query: { limit, cursor, ...filter } }) =>
      toPage(await listCoupons(context.store, filter, limit + 1, cursor?.[0]), limit, ({ id }) => [id]),
  );
  api.get(
    '/v1/coupons.csv',
    describeRoute('Coupons and their holdout, for a spreadsheet', { querystring: filterQuery }),
    async ({ query }, reply) => {
      const coupons = await listCoupons(context.store, query, MAX_CSV_ROWS);
      return reply.type('text/csv; charset=utf-8').send(renderCsv(coupons, await loadReportingCurrency(context.store)));
    },
  );
  api.post(
    '/v1/coupons/programme',
    describeRoute('Start or pause coupons, or change their terms', {
      body: terms.extend({ running: z.boolean().optional() }),
    }),
    ({ body }) => changeProgramme(context, body),
  );
  api.post(
    '/v1/coupons/exclusions',
    describeRoute('Exclude an advertiser from coupons, or take that back', { body: exclusion }),
    async ({ body }) => ({ items: await setExcluded(context.store, [body.advertiser_id], body.excluded) }),
  );
  api.post(
    '/v1/coupons/preview',
    describeRoute('Who would get a coupon on these terms', { body: terms }, 'read'),
    async ({ body }) => ({ items: await previewCoupons(context, body) }),
  );
  api.get('/v1/coupons/report', describeRoute('The terms, the budget used, and the measured effect'), () =>
    reportCoupons(context),
  );
};
