/** The routes of the contact log. None changes or deletes an entry. */
import * as z from 'zod';
import { type Page, pageQuery, toPage } from '../../platform/http/pagination.ts';
import { describeRoute, optionalText, type Routes } from '../../platform/http/routes.ts';
import { type Contact, MAX_NOTE_LENGTH, OUTCOMES } from './contact.ts';
import { logContact } from './jobs.ts';
import { contactCursor, listContacts } from './store.ts';

const contactsQuery = pageQuery.extend({
  source: optionalText,
  advertiser_id: optionalText,
  since: z.union([z.iso.datetime({ offset: true }), z.iso.date()], 'must be an ISO 8601 time or day').optional(),
});

const contactBody = z.strictObject({
  source: optionalText,
  advertiser_id: optionalText.unwrap().min(1),
  unit_id: optionalText.nullable(),
  outcome: z.enum(OUTCOMES),
  note: z.string().trim().max(MAX_NOTE_LENGTH).default(''),
});

export const contactRoutes: Routes = async (api, { context }) => {
  api.get(
    '/v1/contacts',
    describeRoute('The contact log, newest first', { querystring: contactsQuery }),
    async ({ query: { limit, cursor, ...filter } }): Promise<Page<Contact>> =>
      toPage(await listContacts(context.store, filter, limit + 1, cursor), limit, contactCursor),
  );
  api.post(
    '/v1/contacts',
    describeRoute('Log a contact with an advertiser', { body: contactBody }, 'manage'),
    ({ body, actor }) => logContact(context, { ...body, author: actor.name }),
  );
};
