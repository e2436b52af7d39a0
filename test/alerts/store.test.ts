import { expect, test } from 'vitest';
import { listInbox, saveHandling } from '../../lib/alerts/inbox/store.ts';
import { raiseAlerts } from '../../lib/alerts/jobs.ts';
import { alertTopic, endAlerts, listAlerts, withdrawAlerts } from '../../lib/alerts/store.ts';
import { parseDay } from '../../lib/base/day.ts';
import { temporaryContext } from '../support/context.ts';

const context = temporaryContext();

const raise = (id: string, as_of: string, source = 'default') =>
  raiseAlerts(context, [{ id, kind: 'churn', time: `${as_of}T12:00:00.000Z`, message: id, source, as_of }]);

test('withdrawn data withdraws the alerts that followed it, and they are no longer sent', async () => {
  await raise('before the file', '2026-01-12');
  const [{ since }] = await context.store.query<{ since: string }>("SELECT toString(now64(6, 'UTC')) AS since");
  await raise('earlier day', '2026-01-09');
  await raise('from the file', '2026-01-10');
  await raise('other source', '2026-01-11', 'video');
  await withdrawAlerts(context.store, { source: 'default', from: parseDay('2026-01-10'), since });

  const statuses = (await listAlerts(context.store, {}, 10)).map(({ status }) => status);
  expect(statuses).toEqual(['active', 'active', 'withdrawn', 'active']);
  expect(await listInbox(context.store, { state: 'withdrawn' }, 10)).toMatchObject([{ id: 'from the file' }]);
  expect(await listInbox(context.store, { state: 'open' }, 10)).toHaveLength(3);
  expect(await context.store.query(`SELECT id FROM (${alertTopic.entries}) WHERE id = 'from the file'`)).toEqual([]);
});

test('an alert that resolves keeps its note, and can be opened again', async () => {
  await raise('a', '2026-01-10');
  await saveHandling(context.store, 'a', {
    state: 'snoozed',
    until: '2099-01-01T00:00:00Z',
    note: 'Called Monday',
    author: 'ana',
  });
  await endAlerts(context.store, ['a'], 'resolved');
  expect(await listInbox(context.store, {}, 10)).toMatchObject([
    { state: 'resolved', until: null, note: 'Called Monday' },
  ]);
  await saveHandling(context.store, 'a', { state: 'open', until: null, note: '', author: 'ana' });
  expect(await listInbox(context.store, {}, 10)).toMatchObject([{ state: 'open' }]);
});
