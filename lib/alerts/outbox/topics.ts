/** What goes out. */
import { type Alert, alertSchema } from '../../../schemas/alert.ts';
import { type Coupon, couponSchema, type Score, scoreSchema } from '../../../schemas/generated.ts';
import { TRIGGERS } from '../../coupons/store.ts';
import type { Topic } from './jobs.ts';

export const alertTopic: Topic<Alert> = {
  name: 'alerts',
  schema: alertSchema,
  entries: 'SELECT id, written_at, body FROM alerts FINAL WHERE notify',
  table: 'alerts',
  key: (alert) => alert.unit_id ?? alert.source,
};

const couponTopic: Topic<Coupon> = {
  name: 'coupons',
  schema: couponSchema,
  entries: TRIGGERS,
  key: (coupon) => coupon.advertiser_id,
};

/** An entry is a whole scored day. Scores made in hindsight are not what was known at the time, and stay in the store. */
const scoreTopic: Topic<Score> = {
  name: 'scores',
  schema: scoreSchema,
  entries: `SELECT concatWithSeparator('/', level, task, source, toString(as_of), model, toString(run)) AS id,
      fromUnixTimestamp64Milli(toInt64(run)) AS written_at,
      toJSONString(map('level', level, 'task', task, 'source', source, 'day', toString(as_of), 'model', model)) AS body
    FROM scored_days FINAL WHERE NOT hindsight`,
  key: (score) => score.unit_id,
  unpack: ({ store }, { body }) =>
    store.stream(
      `SELECT * EXCEPT run FROM scores FINAL WHERE level = {level:String} AND task = {task:String}
       AND source = {source:String} AND as_of = {day:Date} AND model = {model:String}`,
      body as Record<string, string>,
    ),
};

/** Those that a webhook takes, one record at a time. */
export const EVENT_TOPICS: Topic[] = [alertTopic, couponTopic];

export const TOPICS: Topic[] = [...EVENT_TOPICS, scoreTopic];
