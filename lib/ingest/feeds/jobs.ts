/** Watches the feeds for an outage, for silence, and for a load of history that is still under way. */
import { isDeepStrictEqual } from 'node:util';
import { difference, intersection } from 'es-toolkit';
import type { Alert } from '../../../schemas/alert.ts';
import { buildAlertId, formatEndOfDay } from '../../alerts/alert.ts';
import { raiseAlerts } from '../../alerts/jobs.ts';
import { endAlerts, listAlerts } from '../../alerts/store.ts';
import { type Day, formatDay } from '../../base/day.ts';
import { getTimeZone } from '../../base/time-zone.ts';
import { putState, readState } from '../../platform/clickhouse/key-value.ts';
import type { Context } from '../../platform/process/context.ts';
import type { ServiceContext } from '../../platform/process/service.ts';
import { listClosedRanges, listDays, listOutages, listSlumps, loadLastClosedDays } from '../days/store.ts';
import { listHoldSummaries } from '../holds/store.ts';
import {
  computeQuietSeconds,
  findLongestGap,
  isRecentOutage,
  isSilent,
  MAX_LIVE_LAG_DAYS,
  RHYTHM_DAYS,
} from './health.ts';
import { buildIncidents, findAlertIds, findNewIncidents, type Incident } from './incidents.ts';
import { hasReportsWithin, listArrivals } from './store.ts';

/** The key of the state that holds the incidents which have had their alert. */
const SEEN_INCIDENTS = 'outages';

/** Only this many of the newest feed alerts are searched for silences that have ended. */
const MAX_FEED_ALERTS = 1000;

/** The id names the first bad day, so a silence that later turns out to be a hole raises only one alert. */
const buildFeedAlertId = ({ source, kind, first }: Pick<Incident, 'source' | 'kind' | 'first'>): string =>
  buildAlertId('feed', source, formatDay(first), ...(kind ? [kind] : []));

function buildFeedAlert(incident: Omit<Incident, 'last'>, timeZone: string): Alert {
  const { source, first, message } = incident;
  return { id: buildFeedAlertId(incident), kind: 'feed', time: formatEndOfDay(first, timeZone), source, message };
}

const listAlertIds = (incidents: Incident[]): string[] => incidents.flatMap(({ alertIds = [] }) => alertIds);

export async function listIncidents({ store }: Context): Promise<Incident[]> {
  return buildIncidents(...(await Promise.all([listOutages(store), listHoldSummaries(store), listSlumps(store)])));
}

/** A day whose reports are still arriving may only be half loaded. */
async function isStillArriving({ store, settings }: Context, { source, first }: Incident): Promise<boolean> {
  const [arrival] = await listArrivals(store, source, first);
  return arrival?.day === first && Date.now() - arrival.last < 1000 * settings.quietSeconds;
}

/** Raises an alert for each new incident, and resolves the alerts of those that have been repaired or released. */
export async function alertOnIncidents(context: ServiceContext): Promise<void> {
  const { store, settings } = context;
  const [current, seen = []] = await Promise.all([
    listIncidents(context),
    readState<Incident[]>(store, SEEN_INCIDENTS),
  ]);
  const incidents = current.map((incident) => ({ ...incident, alertIds: findAlertIds(incident, seen) }));
  if (isDeepStrictEqual(incidents, seen)) return;
  const lastClosed = await loadLastClosedDays(store);
  const postponed: Incident[] = [];
  for (const incident of findNewIncidents(incidents, seen)) {
    if (await isStillArriving(context, incident)) {
      postponed.push(incident);
      continue;
    }
    const alert = buildFeedAlert(incident, settings.timeZone);
    await raiseAlerts(
      context,
      [alert],
      isRecentOutage(incident, lastClosed.get(incident.source)) ? 'notify' : 'record',
    );
    incident.alertIds = [alert.id];
  }
  await endAlerts(store, difference(listAlertIds(seen), listAlertIds(incidents)), 'resolved');
  await putState(store, SEEN_INCIDENTS, difference(incidents, postponed));
}

/** A silence is over once its first day has closed, unless its alert has come to stand for a gap that remains. */
async function resolveSilences(context: Context, closedDays: { source: string; day: Day }[]): Promise<void> {
  const { store } = context;
  const active = (await listAlerts(store, { kind: 'feed' }, MAX_FEED_ALERTS)).filter(
    ({ status }) => status === 'active',
  );
  if (active.length === 0) return;
  const [incidents, seen = []] = await Promise.all([
    listIncidents(context),
    readState<Incident[]>(store, SEEN_INCIDENTS),
  ]);
  const ended = intersection(
    active.map(({ id }) => id),
    closedDays.map(({ source, day }) => buildFeedAlertId({ source, first: day })),
  );
  await endAlerts(store, difference(ended, [...incidents.map(buildFeedAlertId), ...listAlertIds(seen)]), 'resolved');
}

/** A stream that stops altogether makes no day due, so only the clock can detect it. Files are never expected. */
export async function alertOnSilence(context: ServiceContext, now = Date.now()): Promise<void> {
  const { store, settings } = context;
  const zone = getTimeZone(settings.timeZone);
  const known = (await listDays(store)).filter(({ rows, state }) => rows > 0 || state === 'closed');
  await resolveSilences(
    context,
    known.filter(({ state }) => state === 'closed'),
  );
  const newestDays = new Map(known.map(({ source, day }) => [source, day]));
  for (const [source, newest] of newestDays) {
    const reportedDays = known.filter((row) => row.source === source && row.rows > 0).map(({ day }) => day);
    const longestGap = findLongestGap(reportedDays, newest);
    if (longestGap === undefined || zone.dayAt(now) <= newest + longestGap) continue;
    const [arrival] = await listArrivals(store, source, newest);
    if (!arrival || !isSilent({ ...arrival, day: newest }, longestGap, now, zone)) continue;
    const finding = `Source "${source}" looks down: no report has come for any day after ${formatDay(newest)}.`;
    const message = `${finding} No churn is read into the gap. Send the reports, or close the days if they are right.`;
    const alert = buildFeedAlert({ source, first: newest + 1, message }, settings.timeZone);
    const [latest] = await listAlerts(store, { kind: 'feed', source }, 1);
    if (latest?.id !== alert.id) await raiseAlerts(context, [alert]);
  }
}

/** While history is being sent, each of its days is the newest for a moment. An old day therefore waits for a pause. */
export async function isBackfilling(
  { store, settings }: Context,
  source: string,
  day: Day,
  quietSeconds = settings.quietSeconds,
): Promise<boolean> {
  const isOld = getTimeZone(settings.timeZone).today() - day > MAX_LIVE_LAG_DAYS;
  return isOld && hasReportsWithin(store, source, quietSeconds);
}

/** Whether any source is still sending old days, allowing for the pauses that it usually makes between them. */
export async function isLoadingHistory(context: Context): Promise<boolean> {
  const { store, settings } = context;
  for (const { source, last } of await listClosedRanges(store)) {
    const arrivals = await listArrivals(store, source, last - RHYTHM_DAYS);
    if (await isBackfilling(context, source, last, computeQuietSeconds(arrivals, settings.quietSeconds))) return true;
  }
  return false;
}
