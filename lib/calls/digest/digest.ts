/** Decides when the morning digest is due, and writes it. It is plain text, so no name in it can become markup. */
import { sumBy } from 'es-toolkit';
import type { Day } from '../../base/day.ts';
import { formatCount, formatPercent, pluralize } from '../../base/format.ts';
import { joinParagraphs } from '../../base/text-table.ts';
import { type CallList, getSubjectId, getSubjectName } from '../list/call.ts';
import type { Call } from '../list/row.ts';
import { formatAmount } from '../reasons/describe-reason.ts';

export const DIGEST_LENGTH = 10;

/** A digest's day in the account's time zone, and the last day of the results in it. */
export interface DigestDays {
  today: Day;
  lastClosed: Day;
}

/** A person gets at most one a day, and never the same results twice. If the reports are late, the digest waits. */
export const isDigestDue = (now: DigestDays, sent?: DigestDays): boolean =>
  !sent || (now.today > sent.today && now.lastClosed > sent.lastClosed);

const toOneLine = (text: string): string => text.replace(/\s+/g, ' ');

export function writeDigest(
  { items, sources, currency, as_of }: CallList,
  consoleUrl?: string,
): { subject: string; text: string } {
  const formatLoss = (loss: number): string => [formatAmount(loss), currency].filter(Boolean).join(' ');
  const home = consoleUrl && `${consoleUrl.replace(/\/$/, '')}/#/`;
  function describeCall(call: Call, index: number): string {
    const { source, unit_id, fall_risk, loss_at_risk, reasons } = call;
    const risk = fall_risk === null ? '' : `, ${formatPercent(Math.min(0.99, fall_risk))} chance of a fall`;
    const name = getSubjectName(call) + (sources.length > 1 ? ` (${source})` : '');
    const page = `${unit_id ? 'units' : 'advertisers'}/${encodeURIComponent(getSubjectId(call))}`;
    return [
      `${index + 1}. ${name}: ${formatLoss(loss_at_risk)} at risk${risk}`,
      ...reasons.map((reason) => `${reason}.`),
      ...(home ? [`${home}${page}?${new URLSearchParams({ source })}`] : []),
    ]
      .map(toOneLine)
      .join('\n   ');
  }
  const calls = sumBy(sources, ({ worth_call }) => worth_call);
  const loss = sumBy(sources, ({ loss_at_risk }) => loss_at_risk);
  return {
    subject: `${pluralize(calls, 'call')} to make today, with ${formatLoss(loss)} at risk`,
    text: joinParagraphs(
      `Whom to call, from results up to ${as_of}:`,
      ...items.map(describeCall),
      calls > items.length && `And ${formatCount(calls - items.length)} more.`,
      home && `Log your calls in the console: ${home}`,
    ),
  };
}
