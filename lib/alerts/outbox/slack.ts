/** Decides which alerts share a Slack message, in what order the messages go, and what each says. */
import { partition, sumBy } from 'es-toolkit';
import type { Alert } from '../../../schemas/alert.ts';
import { groupBy } from '../../base/collections.ts';
import { formatMoneyIn } from '../../base/format.ts';
import type { Parcel } from './destination.ts';
import type { OutboxEntry } from './store.ts';

/** A bulk pause arrives as many actions, so an advertiser's message waits until no alert has come for this long. */
const DEBOUNCE_MS = 3000;
const MAX_WAIT_MS = 60_000;
const MAX_LINES = 10;
const MAX_LINE_LENGTH = 300;

/** Only alerts about an advertiser count towards the daily cap. The others, such as an outage, are rare and urgent. */
export const isAboutAdvertiser = (alert: Alert): boolean => Boolean(alert.advertiser_id);

const messageKey = (alert: Alert): string =>
  isAboutAdvertiser(alert) ? JSON.stringify([alert.source, alert.advertiser_id]) : alert.id;

const spendAtRisk = (alert: Alert): number => alert.spend_at_risk ?? 0;

/** The entries come oldest first. */
const hasSettled = (parcel: Parcel): boolean =>
  parcel[0].ageMs > MAX_WAIT_MS || parcel.every(({ ageMs }) => ageMs > DEBOUNCE_MS);

/**
 * Plans one message for each advertiser, with the most spend at risk first. `allowance` is what remains of the daily
 * cap, and the last message that it allows sums up all the advertisers that are left.
 */
export function planSlackMessages(entries: OutboxEntry<Alert>[], allowance: number): Parcel<Alert>[] {
  const total = (parcel: Parcel<Alert>): number => sumBy(parcel, ({ body }) => spendAtRisk(body));
  const settled = [...groupBy(entries, ({ body }) => messageKey(body)).values()]
    .filter(hasSettled)
    .sort((a, b) => total(b) - total(a));
  const [capped, urgent] = partition(settled, ([{ body }]) => isAboutAdvertiser(body));
  const singleCount = Math.max(0, allowance - 1);
  const summary = capped.slice(singleCount).flat();
  return [...urgent, ...capped.slice(0, singleCount), ...(summary.length > 0 ? [summary] : [])];
}

function describeAlerts(alerts: Alert[], currency: string | null): string[] {
  const [first] = alerts;
  if (!isAboutAdvertiser(first)) return [first.message];
  const stake = `${formatMoneyIn(sumBy(alerts, spendAtRisk), currency)} of spend at risk`;
  const advertisers = new Set(alerts.map(messageKey)).size;
  if (advertisers > 1) {
    return [`${advertisers} more advertisers have alerts, with ${stake}. That is all for today here: see the console.`];
  }
  // The message of an alert about the whole advertiser would only repeat the heading before its reasons.
  const listLines = ({ level, reasons, message }: Alert): string[] =>
    level === 'advertiser' && reasons?.length ? reasons : [message];
  const shown = alerts.toSorted((a, b) => spendAtRisk(b) - spendAtRisk(a)).slice(0, MAX_LINES);
  return [
    `${first.advertiser_name || first.advertiser_id}${first.owner ? ` (${first.owner})` : ''}: ${stake}`,
    ...shown.flatMap(listLines).map((line) => `• ${line}`),
    ...(alerts.length > MAX_LINES ? [`and ${alerts.length - MAX_LINES} more`] : []),
  ];
}

/** Slack reads <…> as a mention or a link even with its markup off, so those characters are escaped as well. */
export function buildSlackPayload(alerts: Alert[], currency: string | null): string {
  const text = describeAlerts(alerts, currency)
    .map((line) => line.replace(/\s+/g, ' ').slice(0, MAX_LINE_LENGTH))
    .join('\n')
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;');
  return JSON.stringify({ text, mrkdwn: false, parse: 'none', unfurl_links: false, unfurl_media: false });
}
