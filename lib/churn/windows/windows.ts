/** Who is scored on a day, and what then became of them. */

import type { Day } from '../../base/day.ts';
import { indices, sum, zeros } from '../../base/numbers.ts';
import { untreatedWeight } from '../../coupons/experiment.ts';
import { toMicros } from '../../records/values.ts';
import type { ChurnSettings } from '../model/settings.ts';
import {
  type AdvertiserHistory,
  type Market,
  NEVER,
  type PastAction,
  REPORT,
  REPORT_WIDTH,
  type UnitHistory,
} from './history.ts';
import { addSpend, firstOfLast, isClosed, knownRows, openedOn, rowsOf, type Timeline, timelineOf } from './timeline.ts';

/** A unit, or a whole advertiser, that spent more than epsilon in the window that ends on `asOf`. */
export interface Window {
  source: string;
  unitId: string;
  advertiserId: string;
  /** The last closed day that it reads. */
  asOf: Day;
  cost: number;
  /** Days since it last spent. */
  idleDays: number;
  /** It spent on the last day on which the market did not rest. */
  stillSpending: boolean;
  /** Its planned end is past, or falls within the horizon. */
  ending: boolean;
  /** For a live score, the actions since `asOf`, in order of day. */
  pending: PastAction[];
  /** What adds up to it: one unit, or all of the advertiser's. */
  units: UnitHistory[];
  advertiser: AdvertiserHistory;
  timeline: Timeline;
}

export interface LabelledWindow extends Window {
  /** It churned or, for the other tasks, its spend or take rate rose. */
  positive: boolean;
  /** How far its spend over the horizon fell short of the window's pace. */
  lostSpend: number;
}

/** Tells units apart across sources. */
export const unitOf = ({ source, unitId }: Window): string => `${source}\t${unitId}`;

/** The last day that a window knows anything of. Its horizon starts the day after. */
export const lastDayOf = (window: Window): Day => window.pending.at(-1)?.day ?? window.asOf;

/** Sums of decimal money pick up binary dust, which must not tip a comparison with epsilon. */
const exact = (money: number): number => toMicros(money) / 1e6;

/** The end last stated for the unit in these rows, unless it has since spent past it. */
function plannedEnd({ reports }: UnitHistory, rows: number[]): Day {
  let end = NEVER;
  for (const row of rows) {
    if (reports[row + REPORT.endDay] !== NEVER) end = reports[row + REPORT.endDay];
    // Platforms book a little spend on the day after an end.
    if (reports[row + REPORT.day] > end + 1 && reports[row + REPORT.cost] > 0) end = NEVER;
  }
  return end;
}

/** Most units never state one, and are spared the search for it. */
function statesEnd({ reports }: UnitHistory): boolean {
  for (let row = 0; row < reports.length; row += REPORT_WIDTH) if (reports[row + REPORT.endDay] !== NEVER) return true;
  return false;
}

function windowOf(
  source: string,
  unitId: string,
  advertiser: AdvertiserHistory,
  units: UnitHistory[],
  timeline: Timeline,
  settings: ChurnSettings,
): Window | undefined {
  const { asOf } = timeline;
  const costs = zeros(settings.window);
  let ending = true;
  for (const unit of units) {
    if (addSpend(unit, timeline, costs) === Infinity) continue;
    ending &&= statesEnd(unit) && plannedEnd(unit, knownRows(unit, timeline)) <= asOf + settings.horizon;
  }
  const cost = exact(sum(costs));
  if (cost <= settings.epsilon) return undefined;
  let [idleDays, stillSpending] = [0, true];
  for (; !(costs[idleDays] > 0); idleDays++) stillSpending &&= timeline.rested[idleDays];
  return {
    source,
    unitId,
    advertiserId: advertiser.id,
    asOf,
    cost,
    idleDays,
    stillSpending,
    ending,
    pending: [],
    units,
    advertiser,
    timeline,
  };
}

export function actionsAfter({ units, asOf }: Window, through: Day): PastAction[] {
  const later: PastAction[] = [];
  for (const { actions } of units) {
    let index = actions.length;
    while (index > 0 && actions[index - 1].day > asOf) index--;
    for (; index < actions.length && actions[index].day <= through; index++) later.push(actions[index]);
  }
  return units.length > 1 ? later.sort((a, b) => a.day - b.day) : later;
}

/** Picks by id, before any work is done. */
type Wanted = (id: string) => boolean;

/** An advertiser's windows: one for each eligible unit, or one for them all. */
function windowsOf(
  source: string,
  advertiser: AdvertiserHistory,
  timeline: Timeline,
  settings: ChurnSettings,
  wanted?: Wanted,
): Window[] {
  const windows: Window[] = [];
  const add = (id: string, units: UnitHistory[]): void => {
    const window = (!wanted || wanted(id)) && windowOf(source, id, advertiser, units, timeline, settings);
    if (window) windows.push(window);
  };
  const { id, units } = advertiser;
  if (settings.level === 'unit') for (const unit of units) add(unit.id, [unit]);
  // What else was read must not matter, so an advertiser is only the units that have reports on the timeline.
  else
    add(
      id,
      units.filter((unit) => openedOn(unit, timeline) !== NEVER),
    );
  return windows;
}

/** Everyone who is eligible at the end of a closed day. With `liveDay`, their actions up to that day are taken in. */
export function windowsOn(
  { source, calendar, advertisers }: Market,
  asOf: Day,
  settings: ChurnSettings,
  liveDay: Day = asOf,
  wanted?: Wanted,
): Window[] {
  if (!isClosed(calendar, asOf)) return [];
  const timeline = timelineOf(calendar, asOf, settings.window);
  const windows = advertisers.flatMap((advertiser) => windowsOf(source, advertiser, timeline, settings, wanted));
  if (liveDay > asOf) for (const window of windows) window.pending = actionsAfter(window, liveDay);
  return windows;
}

function totals(units: UnitHistory[], rowsIn: (unit: UnitHistory) => number[]): { cost: number; gmv: number } {
  let [cost, gmv] = [0, 0];
  for (const unit of units) {
    for (const row of rowsIn(unit)) {
      cost += unit.reports[row + REPORT.cost];
      gmv += unit.reports[row + REPORT.gmv];
    }
  }
  return { cost: exact(cost), gmv };
}

/**
 * Adds to the window what became of it, as known on `through`.
 * Nothing, if a day is unknown, the end was planned, or a coupon may have changed it.
 */
export function label(window: Window, settings: ChurnSettings, through: Day): LabelledWindow | undefined {
  const { units, timeline } = window;
  const { horizon, epsilon, task } = settings;
  const last = lastDayOf(window) + horizon;
  if (window.ending || last > through || untreatedWeight(window.advertiser.coupons, window.asOf, last) === 0)
    return undefined;
  for (let day = window.asOf + 1; day <= last; day++) if (!isClosed(timeline.calendar, day)) return undefined;

  // An end that was set after the window is no more a churn than one set before it.
  const ended = units.every((unit) => {
    const rows =
      units.length > 1 || statesEnd(unit)
        ? rowsOf(unit, firstOfLast(timeline, settings.window), last, last)
        : undefined;
    return rows && (rows.length === 0 || plannedEnd(unit, rows) <= last);
  });
  if (ended) return undefined;
  const after = totals(units, (unit) => rowsOf(unit, last + 1 - horizon, last, through));
  let positive = after.cost <= epsilon;
  if (task !== 'churn') {
    const before = totals(units, (unit) => knownRows(unit, timeline, horizon));
    if (task === 'take-rate-up' && !(before.gmv > 0)) return undefined;
    positive = task === 'spend-up' ? after.cost > before.cost : after.cost * before.gmv > before.cost * after.gmv;
  }
  const pace = (window.cost * horizon) / settings.window;
  return Object.assign(window, { positive, lostSpend: Math.min(pace, Math.max(0, pace - after.cost)) });
}

/**
 * The full windows that end on `from` or later, and whose outcome is known by `through`. They come an advertiser at a
 * time, so that its history stays in the processor's cache.
 */
export function labelledWindows(
  markets: Market[],
  settings: ChurnSettings,
  from: Day,
  through: Day,
  wanted?: Wanted,
): LabelledWindow[] {
  const labelled: LabelledWindow[] = [];
  for (const { source, calendar, advertisers } of markets) {
    const first = Math.max(from, calendar.first + settings.window - 1);
    const timelines = indices(through - settings.horizon + 1 - first, first)
      .filter((asOf) => isClosed(calendar, asOf))
      .map((asOf) => timelineOf(calendar, asOf, settings.window));
    for (const advertiser of advertisers) {
      for (const timeline of timelines) {
        // One that was held out from a coupon is repeated, to stand in for those that got one.
        const copies = untreatedWeight(advertiser.coupons, timeline.asOf, timeline.asOf + settings.horizon);
        for (const window of windowsOf(source, advertiser, timeline, settings, wanted)) {
          const known = label(window, settings, through);
          for (let copy = 0; known && copy < copies; copy++) labelled.push(known);
        }
      }
    }
  }
  return labelled;
}
