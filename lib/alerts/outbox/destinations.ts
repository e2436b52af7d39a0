import { UserError } from '../../base/errors.ts';
import type { Ports } from '../../platform/process/context.ts';
import type { Destination } from './jobs.ts';
import { slack } from './slack.ts';
import { EVENT_TOPICS } from './topics.ts';
import { webhook } from './webhook.ts';

/** The webhook and Slack, as far as the settings name them. */
export function httpDestinations(ports: Ports): Destination[] {
  const { webhookUrl, webhookSecret = '', slackUrl } = ports.settings;
  if (webhookUrl && !webhookSecret) {
    throw new UserError('usage', 'ADKEEP_WEBHOOK_URL needs ADKEEP_WEBHOOK_SECRET, with which each request is signed.');
  }
  return [
    ...(webhookUrl ? EVENT_TOPICS.map((topic) => webhook(topic, webhookUrl, webhookSecret)) : []),
    ...(slackUrl ? [slack(ports, slackUrl)] : []),
  ];
}
