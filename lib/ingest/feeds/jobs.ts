/** Watches the feeds: for an outage, for silence, and for a load of history that is still under way. */
import { isDeepStrictEqual } from 'node:util';
import type { Alert } from '../../../schemas/alert.ts';
import { listAlerts } from '../../alerts/store.ts';
import { DAY_MS, type Day, formatDay } from '../../base/day.ts';
import { zoneNamed } from '../../base/time-zone.ts';
import { endOf, idOf, raise } from '../../churn/episodes/jobs.ts';
import { putNote, readNote } from '../../platform/clickhouse/key-value.ts';
import type { Ports } from '../../platform/process/context.ts';
import type { Service } from '../../platform/process/service.ts';
import { closedDays, lastClosedDays, listDays, type Outage, outages } from '../days/store.ts';
import { isBackfilling, NEWS_DAYS } from './backfill-jobs.ts';
import { arrivals } from './store.ts';

/** An outage that ended longer ago than this came with an import of history. */
const OUTAGE_NEWS_DAYS = 14;
/** This many days show a feed's rhythm. */
const RHYTHM_DAYS = 28;
/** A feed whose days come further apart than this is live, however old they are. */
const LONGEST_LULL_SECONDS = 3600;

/** Longest first. */
const gapsOf = (values: number[]): number[] =>
  values
    .slice(1)
    .map((value, at) => value - values[at])
    .sort((a, b) => b - a);

/** Its id is that of the first bad day, so a silence that later turns out to be a hole raises one alert. */
function feedAlert(service: Service, source: string, first: Day, finding: string): Alert {
  const advice = 'No churn is read into the gap. Send the reports, or close the days if they are right.';
  const message = `Source "${source}" looks down: ${finding}. ${advice}`;
  return { id: idOf('feed', source, formatDay(first)), kind: 'feed', time: endOf(service, first), source, message };
}

/** An outage grows at its end and may be backfilled from its start, so it is known by overlapping one seen before. */
export async function alertOnOutages(service: Service): Promise<void> {
  const { store } = service;
  const [now, seen = []] = await Promise.all([outages(store), readNote<Outage[]>(store, 'outages')]);
  if (isDeepStrictEqual(now, seen)) return;
  const closed = await lastClosedDays(store);
  for (const { source, first, last, advertisers, expected } of now) {
    if (seen.some((other) => other.source === source && other.first <= last && first <= other.last)) continue;
    const finding = expected
      ? `only ${advertisers} of the usual ${expected} advertisers have spend on ${formatDay(first)}`
      : `the reports from ${formatDay(first)} on are missing`;
    const isNews = last + OUTAGE_NEWS_DAYS >= (closed.get(source) ?? last);
    await raise(service, [feedAlert(service, source, first, finding)], isNews);
  }
  await putNote(store, 'outages', now);
}

/**
 * A stream that stops altogether makes no day due, so only the clock can tell. It is silent once it has been away half
 * a day longer than its longest recent gap, such as a weekend. Files, and replays of old days, may end when they like.
 */
export async function alertOnSilence(service: Service, now = Date.now()): Promise<void> {
  const { store, settings } = service;
  const zone = zoneNamed(settings.timeZone);
  const known = (await listDays(store)).filter(({ rows, state }) => rows > 0 || state === 'closed');
  for (const [source, newest] of new Map(known.map(({ source, day }) => [source, day]))) {
    const days = known.filter((row) => row.source === source && row.rows > 0 && row.day > newest - RHYTHM_DAYS);
    const [gap] = gapsOf(days.map(({ day }) => day));
    if (gap === undefined || zone.dayOf(now) <= newest + gap) continue;
    const [heard] = await arrivals(store, source, newest);
    if (!heard || zone.dayOf(heard.first) - newest > NEWS_DAYS || now - heard.last < (gap + 0.5) * DAY_MS) continue;
    const alert = feedAlert(service, source, newest + 1, `no report has come for any day after ${formatDay(newest)}`);
    const [latest] = await listAlerts(store, { kind: 'feed', source }, 1);
    if (latest?.id !== alert.id) await raise(service, [alert], true);
  }
}

/** Whether old days are still coming in. A sender that pauses between them is given twice its habitual pause. */
export async function isLoadingHistory(ports: Ports): Promise<boolean> {
  const { store, settings } = ports;
  for (const { source, last } of await closedDays(store)) {
    // The longest is left out, since one stall is no habit.
    const [, pauseMs = 0] = gapsOf((await arrivals(store, source, last - RHYTHM_DAYS)).map(({ first }) => first));
    const quietSeconds = Math.max(settings.quietSeconds, Math.min(LONGEST_LULL_SECONDS, (2 * pauseMs) / 1000));
    if (await isBackfilling({ ...ports, settings: { ...settings, quietSeconds } }, source, last)) return true;
  }
  return false;
}
