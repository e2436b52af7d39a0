/** One alert for each episode: of a unit's risk, or of a feed's outage. */
import { isDeepStrictEqual } from 'node:util';
import type { Level, Score } from '../../schemas/generated.ts';
import { DAY_MS, type Day, formatDay } from '../day.ts';
import { deliveryJob } from '../outbox/outbox.ts';
import { zoneNamed } from '../records/zone.ts';
import type { Service } from '../service/service.ts';
import { addAlerts, earliestEnds, type RaisedAlert } from '../store/alerts.ts';
import { lastClosedDays, type Outage, outages } from '../store/days.ts';
import { inChunks } from '../store/engine.ts';
import { calmDays } from '../store/episodes.ts';
import { putNote, readNote } from '../store/notes.ts';
import { describeUnits, type Unit } from '../store/units.ts';

const idOf = (...parts: string[]): string => parts.map(encodeURIComponent).join(':');

export const endOf = ({ settings }: Service, day: Day): string =>
  new Date(zoneNamed(settings.timeZone).instantOf((day + 1) * DAY_MS) - 1).toISOString();

async function raise(service: Service, alerts: RaisedAlert[], notify: boolean): Promise<void> {
  if (alerts.length === 0) return;
  await addAlerts(service.store, alerts, notify);
  service.log.info({ kind: alerts[0].kind, alerts: alerts.length, notify }, 'alerts raised');
  if (notify) for (const destination of ['webhook-alerts', 'kafka-alerts']) service.wake(deliveryJob(destination));
}

/** A score over the threshold. */
export interface Warning {
  score: Score;
  time: string;
  earliestEnd: Day;
  /** A day below the threshold whose scores are not stored yet. */
  calm?: Day;
}

function churnAlert({ score, time, earliestEnd }: Warning, calm: Day | undefined, unit?: Unit): RaisedAlert {
  const { level, source, unit_id, still_spending, churn_risk, reasons } = score;
  const state = still_spending ? 'is still spending, and at risk' : 'has already gone quiet';
  const because = reasons.length > 0 ? `: ${reasons[0]}` : '';
  return {
    id: idOf('churn', level, source, unit_id, calm === undefined ? 'start' : formatDay(calm)),
    kind: 'churn',
    time,
    message: `${unit?.unit_name || unit_id} ${state} (${Math.round(100 * (churn_risk ?? 0))}% to churn)${because}`,
    ...score,
    unit_name: unit?.unit_name || null,
    advertiser_name: unit?.advertiser_name || null,
    owner: unit?.owner || null,
    earliestEnd,
  };
}

/** What becomes of an alert: it is sent out, only listed, or not raised at all. */
export type Fate = 'send' | 'list' | 'skip';

export interface Occasion {
  source: string;
  level: Level;
  /** The last closed day that the scores have seen. */
  closed: Day;
  /** For a unit that was below the threshold before, and for one that has been at risk ever since it was first scored. */
  fates: Record<'turned' | 'always', Fate>;
}

/**
 * An episode starts after the last closed day on which the unit was below the threshold, and that day is in the alert's
 * id, so two runs that race write the same alert. Another model, or a day that closes late, can move that day, so an
 * episode that already has its alert is looked for as well.
 */
export async function alertOnChurn(service: Service, occasion: Occasion, warnings: Warning[]): Promise<void> {
  const { store } = service;
  const { source, level, closed, fates } = occasion;
  const byId = new Map(warnings.map((warning) => [warning.score.unit_id, warning]));
  for (const ids of inChunks(byId.keys())) {
    const [calm, ends, units] = await Promise.all([
      calmDays(store, source, level, ids, closed),
      earliestEnds(store, source, level, ids),
      level === 'unit' ? describeUnits(store, source, ids) : [],
    ]);
    const names = new Map(units.map((unit) => [unit.unit_id, unit]));
    const alerts: Record<Fate, RaisedAlert[]> = { send: [], list: [], skip: [] };
    for (const id of ids) {
      const warning = byId.get(id) as Warning;
      const day = warning.calm ?? calm.get(id);
      if ((day ?? 0) < (ends.get(id) ?? 0)) continue;
      alerts[day === undefined ? fates.always : fates.turned].push(churnAlert(warning, day, names.get(id)));
    }
    await raise(service, alerts.send, true);
    await raise(service, alerts.list, false);
  }
}

/** An outage that ended longer ago than this came with an import of history. */
const NEWS_DAYS = 14;

function feedAlert(service: Service, { source, first, advertisers, expected }: Outage): RaisedAlert {
  const day = formatDay(first);
  const finding = expected
    ? `only ${advertisers} of the usual ${expected} advertisers have spend on ${day}`
    : `the reports from ${day} on are missing`;
  const advice = 'No churn is read into the gap. Send the reports, or close the days if they are right.';
  const message = `Source "${source}" looks down: ${finding}. ${advice}`;
  return { id: idOf('feed', source, day), kind: 'feed', time: endOf(service, first), source, message };
}

/** An outage grows at its end and may be backfilled from its start, so it is known by overlapping one seen before. */
export async function alertOnOutages(service: Service): Promise<void> {
  const { store } = service;
  const [now, seen = []] = await Promise.all([outages(store), readNote<Outage[]>(store, 'outages')]);
  if (isDeepStrictEqual(now, seen)) return;
  const closed = await lastClosedDays(store);
  for (const outage of now) {
    const { source, first, last } = outage;
    if (seen.some((other) => other.source === source && other.first <= last && first <= other.last)) continue;
    await raise(service, [feedAlert(service, outage)], last + NEWS_DAYS >= (closed.get(source) ?? last));
  }
  await putNote(store, 'outages', now);
}
