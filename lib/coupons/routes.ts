/** The HTTP routes that list coupons and report their effect. */
import * as z from 'zod';
import { couponSchema } from '../../schemas/generated.ts';
import { pageQuery, pageResponse, toPage } from '../platform/http/pagination.ts';
import { describeRoute, optionalText, type Routes } from '../platform/http/routes.ts';
import { toJsonSchema } from '../records/json-schema.ts';
import { reportCoupons } from './jobs.ts';
import { listCoupons } from './store.ts';

const querystring = pageQuery.extend({
  day: z.iso.date().optional(),
  source: optionalText,
  advertiser_id: optionalText,
  arm: z.enum(['treated', 'holdout']).optional(),
});

const listedCouponSchema = toJsonSchema({
  ...couponSchema,
  fields: [...couponSchema.fields, { name: 'redeemed', type: 'double', format: 'money' }],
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
  api.get('/v1/coupons/report', describeRoute('The budget used, and the measured effect'), () =>
    reportCoupons(context),
  );
};
