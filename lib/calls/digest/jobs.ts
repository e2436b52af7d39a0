/** E-mails each account manager the top of their call list, every morning. */
import * as z from 'zod';
import { DAY_MS, MINUTE_MS } from '../../base/day.ts';
import { getTimeZone } from '../../base/time-zone.ts';
import { listClosedRanges } from '../../ingest/days/store.ts';
import { listPeople, type OwnerMapping } from '../../people/store.ts';
import { putState, readState } from '../../platform/clickhouse/key-value.ts';
import type { Context } from '../../platform/process/context.ts';
import type { RecurringJob } from '../../platform/queue/job.ts';
import { listFilterChoices } from '../at-risk/store.ts';
import { loadCallList } from '../list/jobs.ts';
import { DIGEST_LENGTH, type DigestDays, isDigestDue, writeDigest } from './digest.ts';

/** Gives the owners of each address. An owner that the reports name by an e-mail address needs no mapping. */
function listRecipients(people: OwnerMapping[], owners: string[]): Map<string, string[]> {
  const recipients = new Map<string, string[]>();
  for (const person of [...people, ...owners.map((owner) => ({ name: owner, owners: [owner] }))]) {
    const address = person.name.toLowerCase();
    if (person.owners.length === 0 || !z.regexes.email.test(address)) continue;
    recipients.set(address, [...(recipients.get(address) ?? []), ...person.owners]);
  }
  return recipients;
}

/** A digest is recorded after the server has taken it. A crash in between sends it twice, and never loses it. */
export async function sendDigests(context: Context, now = Date.now()): Promise<void> {
  const { store, settings } = context;
  const zone = getTimeZone(settings.timeZone);
  const today = zone.dayAt(now);
  if (!settings.smtpUrl || now < zone.toInstant(today * DAY_MS + settings.digestHour * 60 * MINUTE_MS)) return;
  const ranges = await listClosedRanges(store);
  if (ranges.length === 0) return;
  const days: DigestDays = { today, lastClosed: Math.max(...ranges.map(({ last }) => last)) };

  const { createTransport } = await import('nodemailer');
  const transport = createTransport(settings.smtpUrl);
  const failures: unknown[] = [];
  const recipients = listRecipients(await listPeople(store), (await listFilterChoices(store)).owners);
  for (const [address, owners] of recipients) {
    const key = `digest/${address}`;
    if (!isDigestDue(days, await readState<DigestDays>(store, key))) continue;
    const list = await loadCallList(context, { owner: owners, limit: DIGEST_LENGTH });
    try {
      const message = { from: settings.digestFrom, to: address, ...writeDigest(list, settings.publicUrl) };
      if (list.items.length > 0) await transport.sendMail(message);
      await putState(store, key, days);
    } catch (error) {
      // One address that is refused must not keep the others from their digests.
      failures.push(error);
    }
  }
  if (failures.length > 0) throw new AggregateError(failures, `${failures.length} of the digests could not be sent.`);
}

export const digestJob: RecurringJob = { name: 'digest', service: 'scorer', everySeconds: 300, run: sendDigests };
