import * as z from 'zod';
import { couponSchema, type Redemption, redemptionSchema } from '../../schemas/generated.ts';
import { about, addBatchRoute, page, pageQuery, pageResponse, type Routes, text } from '../platform/http/routes.ts';
import { jsonSchemaOf } from '../records/json-schema.ts';
import { reportCoupons } from './jobs.ts';
import { listCoupons, putRedemptions } from './store.ts';

const querystring = pageQuery.extend({
  day: z.iso.date().optional(),
  source: text,
  advertiser_id: text,
  arm: z.enum(['treated', 'holdout']).optional(),
});

const listed = jsonSchemaOf({
  ...couponSchema,
  fields: [...couponSchema.fields, { name: 'redeemed', type: 'double', format: 'money' }],
});

export const couponRoutes: Routes = async (api, { ports }) => {
  api.get(
    '/v1/coupons',
    about('Coupons and their holdout, newest first', { querystring, response: pageResponse(listed) }),
    async ({ query: { limit, cursor, ...filter } }) =>
      page(await listCoupons(ports.store, filter, limit + 1, cursor?.[0]), limit, ({ id }) => [id]),
  );
  api.get('/v1/coupons/report', about('The budget used, and the measured effect'), () => reportCoupons(ports));
  addBatchRoute<Redemption>(api, ports, 'redemptions', redemptionSchema, (records) =>
    putRedemptions(ports.store, records),
  );
};
