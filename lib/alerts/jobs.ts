/** Raises alerts, and declares the jobs that deliver the outbox. */
import { partition } from 'es-toolkit';
import { DAY_MS } from '../base/day.ts';
import { UserError } from '../base/errors.ts';
import type { Context } from '../platform/process/context.ts';
import type { ServiceContext } from '../platform/process/service.ts';
import type { RecurringJob } from '../platform/queue/job.ts';
import type { AlertMode, RaisedAlert } from './alert.ts';
import type { Destination } from './outbox/destination.ts';
import { deliver } from './outbox/jobs.ts';
import { createSlackDestination } from './outbox/slack-jobs.ts';
import type { OutboxTopic } from './outbox/store.ts';
import { reportUndelivered } from './outbox/undelivered-jobs.ts';
import { createWebhookDestination } from './outbox/webhook.ts';
import { alertTopic, insertAlerts } from './store.ts';

export const alertTopics: OutboxTopic[] = [alertTopic];

const deliveryJobName = (destination: string): string => `deliver-${destination}`;

/** Slack is not among them, because it waits for an advertiser's alerts to settle anyway. */
const IMMEDIATE_DESTINATIONS = ['webhook-alerts', 'kafka-alerts'];

/**
 * The one way to raise alerts. An alert whose id is already stored changes nothing, so a job may safely repeat. A
 * command has no log and no outbox to wake; its alerts go out when a service next delivers.
 */
export async function raiseAlerts(
  { store, settings, log, wake }: Context & Partial<ServiceContext>,
  alerts: RaisedAlert[],
  mode: AlertMode = 'notify',
): Promise<void> {
  if (alerts.length === 0) return;
  // In a replay each old day is the newest for a moment, so only the clock can tell that its alerts are history.
  const oldest = Date.now() - settings.alertMaxAgeDays * DAY_MS;
  const [news, history] = partition(alerts, ({ time }) => mode === 'notify' && Date.parse(time) >= oldest);
  const notify = news.length > 0;
  if (history.length > 0) await insertAlerts(store, history, false);
  if (notify) await insertAlerts(store, news, true);
  log?.info({ kind: alerts[0].kind, alerts: alerts.length, notify }, 'alerts raised');
  if (notify) for (const destination of IMMEDIATE_DESTINATIONS) wake?.(deliveryJobName(destination));
}

/** The webhook and Slack, each only if the settings give its address. */
export function createHttpDestinations(context: Context, topics: OutboxTopic[]): Destination[] {
  const { webhookUrl, webhookSecret, slackUrl } = context.settings;
  const destinations: Destination[] = [];
  if (webhookUrl) {
    if (!webhookSecret) {
      throw new UserError(
        'usage',
        'ADKEEP_WEBHOOK_URL needs ADKEEP_WEBHOOK_SECRET, with which each request is signed.',
      );
    }
    const posted = topics.filter((topic) => topic.webhook);
    destinations.push(...posted.map((topic) => createWebhookDestination(topic, webhookUrl, webhookSecret)));
  }
  if (slackUrl) destinations.push(createSlackDestination(context, slackUrl));
  return destinations;
}

/** Each destination has jobs of its own, so one that hangs delays no other. */
export const createDeliveryJobs = (destinations: Destination[]): RecurringJob[] =>
  destinations.flatMap((destination): RecurringJob[] => [
    {
      name: deliveryJobName(destination.name),
      service: 'scorer',
      everySeconds: 1,
      run: (context) => deliver(context, destination),
    },
    {
      name: `report-undelivered-${destination.name}`,
      service: 'scorer',
      everySeconds: 3600,
      run: (context) => reportUndelivered(context, destination),
    },
  ]);
