/** Alerts for people: one message for each advertiser, the most money first, and only so many a day. */
import type { Alert } from '../../../schemas/alert.ts';
import { formatDay } from '../../base/day.ts';
import { money } from '../../base/format.ts';
import { groupBy, sumOf } from '../../base/numbers.ts';
import { zoneNamed } from '../../base/time-zone.ts';
import { decideOnce, decisionsUnder } from '../../platform/clickhouse/decisions.ts';
import type { Ports } from '../../platform/process/context.ts';
import type { Destination } from './jobs.ts';
import type { Entry } from './store.ts';
import { alertTopic } from './topics.ts';
import { postJson } from './webhook.ts';

/** A bulk pause comes as many actions, so an advertiser's message waits until they stop, or for a minute at most. */
const SETTLE_MS = 3000;
const LONGEST_WAIT_MS = 60_000;
const MOST_LINES = 10;
const LONGEST_LINE = 300;

const groupOf = (alert: Alert): string =>
  alert.kind === 'churn' ? JSON.stringify([alert.source, alert.advertiser_id]) : alert.id;
const atStake = (alerts: Alert[]): number => sumOf(alerts, (alert) => alert.spend_at_risk ?? 0);
const bodies = (entries: Entry<Alert>[]): Alert[] => entries.map(({ body }) => body);

function settledGroups(entries: Entry<Alert>[]): Entry<Alert>[][] {
  return [...groupBy(entries, ({ body }) => groupOf(body)).values()]
    .filter((group) => group[0].ageMs > LONGEST_WAIT_MS || group.every(({ ageMs }) => ageMs > SETTLE_MS))
    .sort((a, b) => atStake(bodies(b)) - atStake(bodies(a)));
}

function linesOf(alerts: Alert[]): string[] {
  const [{ kind, message, advertiser_id, advertiser_name, owner }] = alerts;
  if (kind !== 'churn') return [message];
  const stake = `${money(atStake(alerts))} of spend at risk`;
  const advertisers = new Set(alerts.map(groupOf)).size;
  if (advertisers > 1) {
    return [`${advertisers} more advertisers have alerts, with ${stake}. That is all for today here: see the console.`];
  }
  const shown = alerts.toSorted((a, b) => atStake([b]) - atStake([a])).slice(0, MOST_LINES);
  return [
    `${advertiser_name || advertiser_id}${owner ? ` (${owner})` : ''}: ${stake}`,
    ...shown.map((alert) => `• ${alert.message}`),
    ...(alerts.length > MOST_LINES ? [`and ${alerts.length - MOST_LINES} more`] : []),
  ];
}

/** Slack reads <…> as a mention or a link even with its markup off, so those characters are escaped as well. */
function payloadOf(alerts: Alert[]): string {
  const text = linesOf(alerts)
    .map((line) => line.replace(/\s+/g, ' ').slice(0, LONGEST_LINE))
    .join('\n')
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;');
  return JSON.stringify({ text, mrkdwn: false, parse: 'none', unfurl_links: false, unfurl_media: false });
}

export function slack({ store, settings }: Ports, url: string): Destination<Alert> {
  const todaysKey = (): string => `slack/${formatDay(zoneNamed(settings.timeZone).today())}/`;
  const sentToday = async (): Promise<number> => (await decisionsUnder(store, todaysKey())).length;
  return {
    name: 'slack',
    topic: alertTopic,

    /** The last message that the cap allows sums up all the advertisers that are left. */
    async parcels(entries) {
      const groups = settledGroups(entries);
      const churn = groups.filter(([{ body }]) => body.kind === 'churn');
      const rest = churn.splice(Math.max(0, settings.slackDailyCap - (await sentToday()) - 1)).flat();
      return [...groups.filter(([{ body }]) => body.kind !== 'churn'), ...churn, ...(rest.length ? [rest] : [])];
    },

    /** Feed and drift alerts are rare and urgent, so the cap is not for them. */
    async send(messages) {
      const alerts = messages.map(({ record }) => record);
      if (alerts[0].kind !== 'churn') return postJson(url, payloadOf(alerts));
      if ((await sentToday()) >= settings.slackDailyCap) return;
      await postJson(url, payloadOf(alerts));
      await decideOnce(store, todaysKey() + alerts[0].id, 'sent');
    },
  };
}
