/** Every topic of the outbox: the kinds of record that adkeep sends out. */
import { alertTopics } from '../lib/alerts/jobs.ts';
import type { OutboxTopic } from '../lib/alerts/outbox/store.ts';
import { churnTopics } from '../lib/churn/jobs.ts';
import { couponTopics } from '../lib/coupons/jobs.ts';

export const outboxTopics: OutboxTopic[] = [...alertTopics, ...couponTopics, ...churnTopics];
