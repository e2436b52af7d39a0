/** Watches the scores that were made without hindsight: for drift at once, and for accuracy when their labels ripen. */

import { addAlerts } from '../../alerts/store.ts';
import { DAY_MS, type Day, formatDay, parseDay } from '../../base/day.ts';
import { closedDays } from '../../ingest/days/store.ts';
import { notesUnder, putNote } from '../../platform/clickhouse/key-value.ts';
import type { Ports } from '../../platform/process/context.ts';
import { inWorker } from '../../platform/process/workers.ts';
import { type Kind, keyOf, readModel } from '../../registry/store.ts';
import { firstHandScorings, risksOf, type Scoring } from '../scoring/store.ts';
import { readSample } from '../training/store.ts';
import { HISTORY_DAYS } from '../windows/history.ts';
import { type Accuracy, DRIFT_DAYS, hasDecayed, type Shift } from './drift.ts';

const SAMPLE_UNITS = 10_000;

/** After a long stop, older days are let go. */
const LONGEST_BACKLOG_DAYS = 60;

/** What is known of one model's scores of one day. */
export interface Watch extends Kind {
  source: string;
  day: string;
  model: string;
  shifts: Shift[];
  /** The day on which its horizon ends. `accuracy` is absent until then. */
  ripe_on: string;
  accuracy?: Record<'all' | 'still_spending', Accuracy>;
  /** The days on which it showed drift: its own, or the one on which its labels ripened. */
  alarms: string[];
}

/** Newest first. */
export async function watches({ store }: Ports): Promise<Watch[]> {
  return (await notesUnder<Watch>(store, 'watch/')).sort((a, b) => b.day.localeCompare(a.day));
}

const seriesOf = (watched: Kind & { source: string }): string => `${keyOf(watched)}/${watched.source}`;
const figure = (value: number): number => Number(value.toPrecision(3));

/** One alert for each episode: an alarm within four weeks of the last belongs to the same one. */
async function raise(ports: Ports, watch: Watch, day: Day, finding: string): Promise<void> {
  const earlier = (await watches(ports)).filter((other) => seriesOf(other) === seriesOf(watch));
  const isNew = earlier.every(({ alarms }) => alarms.every((alarm) => Math.abs(day - parseDay(alarm)) > DRIFT_DAYS));
  watch.alarms.push(formatDay(day));
  if (!isNew) return;
  const { source, level, task, model } = watch;
  const [id, time] = [`drift:${seriesOf(watch)}:${formatDay(day)}`, new Date((day + 1) * DAY_MS - 1).toISOString()];
  const message = `The ${level} ${task} model may be out of date: ${finding}.`;
  await addAlerts(ports.store, [{ id, kind: 'drift', time, source, level, task, model, message }]);
}

async function lookForDrift(ports: Ports, { level, task, source, day, model: id }: Scoring): Promise<Watch> {
  const model = await readModel(ports.store, id);
  const from = day + 1 - DRIFT_DAYS - model.settings.window - HISTORY_DAYS;
  const markets = await readSample(ports.store, { source, level }, { from, through: day }, SAMPLE_UNITS);
  const shifts = await inWorker('shifts', { markets, day, model });
  const ripe_on = formatDay(day + model.settings.horizon);
  const watch = { level, task, source, day: formatDay(day), ripe_on, model: id, shifts, alarms: [] };
  const moves = shifts
    .filter(({ drifted }) => drifted)
    .sort((a, b) => Math.abs(b.shift) - Math.abs(a.shift))
    .slice(0, 3)
    .map(({ signal, before, now }) => `${signal} from ${figure(before)} to ${figure(now)}`);
  if (moves.length) await raise(ports, watch, day, `over four weeks, typical values moved: ${moves.join(', ')}`);
  return watch;
}

async function measure(ports: Ports, scoring: Scoring, watch: Watch): Promise<void> {
  const { day } = scoring;
  const { settings, validation, weak } = await readModel(ports.store, scoring.model);
  const days = { from: day + 1 - settings.window - HISTORY_DAYS, through: day + settings.horizon };
  const markets = await readSample(ports.store, scoring, days, SAMPLE_UNITS);
  const labels = await inWorker('labels', { markets, through: days.through, settings });
  const risks = await risksOf(
    ports.store,
    scoring,
    labels.map(({ unitId }) => unitId),
  );
  const ripened = labels
    .filter(({ unitId }) => risks.has(unitId))
    .map((label) => ({ ...label, risk: risks.get(label.unitId) as number }));
  watch.accuracy = await inWorker('accuracy', ripened);
  const [real, promised] = [watch.accuracy.still_spending, validation.stillSpendingAuc];
  // A weak model's validation figure rests on too little to be a promise.
  if (weak || !hasDecayed(real, promised)) return;
  const finding = `its scores of ${watch.day} had a real AUC of ${figure(real.auc.value)}, against ${figure(promised ?? 0)} on validation`;
  await raise(ports, watch, days.through, finding);
}

/** Does what is due. An alert is stored before its day is marked done. */
export async function monitor(ports: Ports): Promise<void> {
  const { store } = ports;
  const keyFor = (watched: Kind & { source: string }, day: string): string => `watch/${seriesOf(watched)}/${day}`;
  const known = new Map((await watches(ports)).map((watch) => [keyFor(watch, watch.day), watch]));
  for (const { source, last } of await closedDays(store)) {
    for (const scoring of await firstHandScorings(store, source, last - LONGEST_BACKLOG_DAYS)) {
      const key = keyFor(scoring, formatDay(scoring.day));
      const watch = known.get(key) ?? (await lookForDrift(ports, scoring));
      const hasRipened = !watch.accuracy && parseDay(watch.ripe_on) <= last;
      if (hasRipened) await measure(ports, { ...scoring, model: watch.model }, watch);
      if (hasRipened || !known.has(key)) await putNote(store, key, watch);
    }
  }
}
