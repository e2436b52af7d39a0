import * as z from 'zod';
import { ALERT_KINDS, alertSchema } from '../../schemas/alert.ts';
import { about, page, pageQuery, pageResponse, type Routes, text } from '../platform/http/routes.ts';
import { jsonSchemaOf } from '../records/json-schema.ts';
import { listAlerts } from './store.ts';

const querystring = pageQuery.extend({
  kind: z.enum(ALERT_KINDS).optional(),
  source: text,
  level: text,
  unit_id: text,
  advertiser_id: text,
});

export const alertRoutes: Routes = async (api, { ports }) => {
  api.get(
    '/v1/alerts',
    about('Alerts, newest first', { querystring, response: pageResponse(jsonSchemaOf(alertSchema)) }),
    async ({ query: { limit, cursor, ...filter } }) =>
      page(await listAlerts(ports.store, filter, limit + 1, cursor), limit, ({ time, id }) => [time, id]),
  );
};
