/** The live path. It has no queue: a batch of actions is acknowledged only when its alerts are stored too. */
import type { Action, Score } from '../../../schemas/generated.ts';
import { type Day, parseDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { zoneNamed } from '../../base/time-zone.ts';
import { inStoredOrder } from '../../ingest/actions/store.ts';
import { lastClosedDays } from '../../ingest/days/store.ts';
import { DEFAULT_SOURCE } from '../../ingest/deliveries.ts';
import { type Counts, ingestActions } from '../../ingest/jobs.ts';
import { describeUnits } from '../../ingest/units/store.ts';
import type { Ports } from '../../platform/process/context.ts';
import type { Service } from '../../platform/process/service.ts';
import { scorerInUse } from '../../registry/jobs.ts';
import type { Kind } from '../../registry/store.ts';
import { alertOnChurn } from '../episodes/jobs.ts';
import { newestScore, unitsStandingFor } from '../episodes/store.ts';
import { HISTORY_DAYS, type Market, NEVER } from '../windows/history.ts';
import { readMarketOf } from '../windows/store.ts';
import { windowsOn } from '../windows/windows.ts';
import { champions, firstUnscored, readBookmark, type Series } from './checkpoint-store.ts';
import { scoreWith } from './scorer.ts';

/** These are scored on the event loop, so a large batch is taken a little at a time. */
const UNITS_AT_ONCE = 250;
/** How far back the live path scores closed days that the daily job has not reached. */
const CATCH_UP_DAYS = 10;

function readUnits({ store }: Ports, { source, lastClosed, scorer }: Series, unitIds: string[]): Promise<Market> {
  const { window, level } = scorer.settings;
  const from = lastClosed + 1 - CATCH_UP_DAYS - window - HISTORY_DAYS;
  return readMarketOf(store, source, unitIds, { from, through: lastClosed }, level === 'advertiser');
}

function scoresOn(
  market: Market,
  { scorer }: Series,
  day: Day,
  liveDay: Day,
  wanted: (id: string) => boolean,
): Score[] {
  return scoreWith(scorer, windowsOn(market, day, scorer.settings, liveDay, wanted));
}

/** The last day below the threshold, among those that have closed and that the daily job has yet to score. */
function unstoredCalmDays(market: Market, series: Series, from: Day, ids: Set<string>): Map<string, Day> {
  const calm = new Map<string, Day>();
  for (let day = series.lastClosed; day >= Math.max(from, series.lastClosed - CATCH_UP_DAYS); day--) {
    for (const { unit_id, at_risk } of scoresOn(market, series, day, day, (id) => ids.has(id) && !calm.has(id))) {
      if (!at_risk) calm.set(unit_id, day);
    }
  }
  return calm;
}

/** Rescores units, given the time of each one's last action, and raises the alerts of those that have turned. */
export async function rescoreUnits(service: Service, series: Series, acted: Map<string, string>): Promise<void> {
  const { source, lastClosed, scorer } = series;
  const { level } = scorer.settings;
  // In any other order, each chunk of a large batch would read some of every block in the store.
  const unitIds =
    acted.size > UNITS_AT_ONCE ? await inStoredOrder(service.store, source, [...acted.keys()]) : [...acted.keys()];
  for (let first = 0; first < unitIds.length; first += UNITS_AT_ONCE) {
    const chunk = new Set(unitIds.slice(first, first + UNITS_AT_ONCE));
    const [market, bookmark] = await Promise.all([
      readUnits(service, series, [...chunk]),
      readBookmark(service.store, series),
    ]);
    const times = new Map<string, string>();
    for (const advertiser of market.advertisers) {
      for (const unit of advertiser.units.filter(({ id }) => chunk.has(id))) {
        keepLatest(times, level === 'unit' ? unit.id : advertiser.id, acted.get(unit.id) as string);
      }
    }
    const scores = scoresOn(market, series, lastClosed, NEVER, (id) => times.has(id)).filter((score) => score.at_risk);
    const ids = new Set(scores.map(({ unit_id }) => unit_id));
    const calm = unstoredCalmDays(market, series, firstUnscored(series, bookmark), ids);
    const warnings = scores.map((score) => ({
      score,
      time: times.get(score.unit_id) as string,
      earliestEnd: Math.max(parseDay(score.as_of), lastClosed + 1),
      calm: calm.get(score.unit_id),
    }));
    // An action is not why a unit that has always been at risk is so. That alert is the daily job's.
    const fates = { turned: 'send', always: 'skip' } as const;
    await alertOnChurn(service, { source, level, closed: lastClosed, fates }, warnings);
  }
}

function keepLatest(times: Map<string, string>, id: string, time: string): void {
  if (time > (times.get(id) ?? '')) times.set(id, time);
}

/** For actions that are stored. Those from before the last closed day are history, and raise nothing. */
export async function rescoreAndAlert(service: Service, actions: Action[]): Promise<void> {
  const [closed, scorers] = await Promise.all([lastClosedDays(service.store), champions(service.store)]);
  const zone = zoneNamed(service.settings.timeZone);
  for (const [source, lastClosed] of closed) {
    const acted = new Map<string, string>();
    for (const action of actions) {
      const isNews = (action.source ?? DEFAULT_SOURCE) === source && zone.dayOf(Date.parse(action.time)) >= lastClosed;
      if (isNews) keepLatest(acted, action.unit_id, action.time);
    }
    for (const scorer of scorers.filter(({ settings }) => settings.task === 'churn')) {
      await rescoreUnits(service, { source, lastClosed, scorer }, acted);
    }
  }
}

/** Makes the handler for senders who each wait for their own batch. */
export function actionReceiver(service: Service): (actions: Action[]) => Promise<Counts> {
  let previous: Promise<unknown> = Promise.resolve();
  let next: { actions: Action[]; done: Promise<void> } | undefined;

  /** A hundred units cost little more than one, so small batches that come during a rescoring share the next. */
  function rescoreTogether(actions: Action[]): Promise<void> {
    if (!next) {
      const gathered: Action[] = [];
      const done = previous.then(() => {
        next = undefined;
        return rescoreAndAlert(service, gathered);
      });
      [next, previous] = [{ actions: gathered, done }, done.catch(() => {})];
    }
    next.actions.push(...actions);
    return next.done;
  }

  return async (actions) => {
    const stopClock = service.metrics.actionSeconds.startTimer();
    const counts = await ingestActions(service, actions);
    // Duplicates too: their first delivery may have died between the two steps.
    await (actions.length > UNITS_AT_ONCE ? rescoreAndAlert(service, actions) : rescoreTogether(actions));
    stopClock();
    return counts;
  };
}

export interface Subject extends Kind {
  id: string;
  /** Needed only where two sources share the id. */
  source?: string;
}

/** A unit's or an advertiser's history up to now, ready for `windowsOn`. */
export async function readSubject(ports: Ports, subject: Subject): Promise<Series & { market: Market }> {
  const { store } = ports;
  const { id, level, task } = subject;
  const [known, closed, scorer] = await Promise.all([
    level === 'unit' ? describeUnits(store, subject.source, [id]) : unitsStandingFor(store, id),
    lastClosedDays(store),
    scorerInUse(ports, { level, task }),
  ]);
  const found = known.filter(({ source }) => closed.has(source) && source === (subject.source ?? source));
  if (found.length === 0) throw new UserError('not-found', `No closed day has a report of ${level} "${id}".`);
  if (found.length > 1) {
    const sources = found.map(({ source }) => source).join(', ');
    throw new UserError('ambiguous', `Several sources have ${level} "${id}". Name the source: ${sources}.`);
  }
  const [{ source, unit_id }] = found;
  const series = { source, lastClosed: closed.get(source) as Day, scorer };
  return { ...series, market: await readUnits(ports, series, [unit_id]) };
}

/** Made afresh, with every action and correction so far. One that has stopped for good keeps its last stored score. */
export async function currentScore(ports: Ports, subject: Subject): Promise<Score> {
  const { market, ...series } = await readSubject(ports, subject);
  const [fresh] = scoresOn(market, series, series.lastClosed, NEVER, (id) => id === subject.id);
  const score = fresh ?? (await newestScore(ports.store, subject, series.source, subject.id));
  if (score) return score;
  const { epsilon, window } = series.scorer.settings;
  throw new UserError(
    'not-found',
    `"${subject.id}" has no score: it spent at most ${epsilon} in the last ${window} days.`,
  );
}
