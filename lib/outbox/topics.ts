/** What goes out. */
import { type Alert, alertSchema } from '../../schemas/alert.ts';
import type { Topic } from './outbox.ts';

export const alertTopic: Topic<Alert> = {
  name: 'alerts',
  schema: alertSchema,
  entries: 'SELECT id, written_at, body FROM alerts FINAL WHERE notify',
  key: (alert) => alert.unit_id ?? alert.source,
};

/** Those that a webhook takes, one record at a time. */
export const EVENT_TOPICS: Topic[] = [alertTopic];

export const TOPICS: Topic[] = [...EVENT_TOPICS];
