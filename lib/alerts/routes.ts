/** The routes that list alerts, and that record what was done about each. */
import * as z from 'zod';
import { ALERT_KINDS, alertSchema } from '../../schemas/alert.ts';
import { pageQuery, pageResponse, toPage } from '../platform/http/pagination.ts';
import { describeRoute, idParams, optionalText, type Routes, repeatedText } from '../platform/http/routes.ts';
import { toJsonSchema } from '../records/json-schema.ts';
import { ALERT_STATES, HANDLING_STATES, type InboxAlert, listInbox, saveHandling } from './inbox/store.ts';
import { alertCursor, listAlerts } from './store.ts';

const MAX_NOTE_LENGTH = 2000;

const alertsQuery = pageQuery.extend({
  kind: z.enum(ALERT_KINDS).optional(),
  source: optionalText,
  level: optionalText,
  owner: repeatedText.optional(),
  unit_id: optionalText,
  advertiser_id: optionalText,
});

const inboxQuery = pageQuery.extend({
  state: z.enum(ALERT_STATES).optional(),
  source: optionalText,
  owner: repeatedText.optional(),
  order: z.enum(['newest', 'largest']).default('newest'),
  advertiser_id: optionalText,
  unit_id: repeatedText.optional(),
});

const handlingBody = z
  .strictObject({
    state: z.enum(HANDLING_STATES).optional(),
    until: z.iso.datetime({ offset: true }).nullable().default(null),
    note: z.string().trim().max(MAX_NOTE_LENGTH).default(''),
  })
  .refine(
    ({ state, until }) => (state === 'snoozed') === (until !== null),
    'a snooze, and only a snooze, needs "until"',
  )
  .refine(({ state, note }) => state || note, 'give a "state" or a "note"');

const listedAlertSchema = toJsonSchema({
  ...alertSchema,
  fields: [...alertSchema.fields, { name: 'status', type: 'string', doc: 'active, resolved or withdrawn.' }],
});

export const alertRoutes: Routes = async (api, { context: { store } }) => {
  api.get(
    '/v1/alerts',
    describeRoute('Alerts, newest first', {
      querystring: alertsQuery,
      response: pageResponse(listedAlertSchema),
    }),
    async ({ query: { limit, cursor, ...filter } }) =>
      toPage(await listAlerts(store, filter, limit + 1, cursor), limit, alertCursor),
  );
  api.get(
    '/v1/inbox',
    describeRoute('Alerts, newest or largest first, each with its state and notes', { querystring: inboxQuery }),
    async ({ query: { limit, cursor, ...filter } }) => {
      const { items, next } = toPage(await listInbox(store, filter, limit + 1, cursor), limit, (alert) => alert.cursor);
      return { items: items.map(({ cursor: _, ...alert }): InboxAlert => alert), next };
    },
  );
  api.post(
    '/v1/inbox/:id',
    describeRoute(
      'Mark an alert as handled, snoozed or open, or add a note',
      { params: idParams, body: handlingBody },
      'manage',
    ),
    async ({ params, body, actor }) => {
      await saveHandling(store, params.id, { ...body, author: actor.name });
      return body;
    },
  );
};
