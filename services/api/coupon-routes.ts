import * as z from 'zod';
import { reportCoupons } from '../../lib/jobs/coupons.ts';
import { jsonSchemaOf } from '../../lib/records/json-schema.ts';
import { listCoupons, putRedemptions } from '../../lib/store/coupons.ts';
import { couponSchema, type Redemption, redemptionSchema } from '../../schemas/generated.ts';
import { addBatchRoute, page, pageQuery, pageResponse, type Routes } from './routes.ts';

const text = z.string().optional();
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
  api.get<{ Querystring: z.infer<typeof querystring> }>(
    '/v1/coupons',
    { schema: { summary: 'Coupons and their holdout, newest first', querystring, response: pageResponse(listed) } },
    async ({ query: { limit, cursor, ...filter } }) =>
      page(await listCoupons(ports.store, filter, limit + 1, cursor?.[0]), limit, ({ id }) => [id]),
  );
  api.get('/v1/coupons/report', { schema: { summary: 'The budget used, and the measured effect' } }, () =>
    reportCoupons(ports),
  );
  addBatchRoute<Redemption>(api, ports, 'redemptions', redemptionSchema, (records) =>
    putRedemptions(ports.store, records),
  );
};
