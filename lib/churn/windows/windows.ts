/** Builds the windows that are scored on a day, and labels them with what happened next. */
import { sumBy } from 'es-toolkit';
import type { Day } from '../../base/day.ts';
import { NEVER } from '../../base/day.ts';
import { indices, zeros } from '../../base/numbers.ts';
import { hasStoppedWithOthers, maskHeldDays } from '../../ingest/holds/hold.ts';
import { toMicros } from '../../records/values.ts';
import type { ChurnSettings } from '../model/settings.ts';
import { untreatedWeight } from './coupon-treatment.ts';
import {
  type AdvertiserHistory,
  type MarketHistory,
  type PastAction,
  REPORT,
  REPORT_WIDTH,
  type UnitHistory,
} from './history.ts';
import { adjustForSlumps, levelOn } from './slumps.ts';
import {
  addSpend,
  buildTimeline,
  firstReportDay,
  isClosed,
  knownRows,
  selectReportRows,
  startOfLastDays,
  type Timeline,
} from './timeline.ts';

/** A unit, or a whole advertiser, that spent more than epsilon in the window that ends on `asOf`. */
export interface Window {
  source: string;
  unitId: string;
  advertiserId: string;
  /** The last closed day that it reads. */
  asOf: Day;
  /** The spend in the window. */
  cost: number;
  /** The number of days since it last spent. */
  idleDays: number;
  /** Whether it spent on the last day on which the market did not rest. */
  stillSpending: boolean;
  /** Whether its planned end is past or falls within the horizon, and it has not stopped well before that end. */
  hasPlannedEnd: boolean;
  /** Whether it stopped together with many others, which one summary has announced. */
  stoppedWithOthers: boolean;
  /** For a live score, the actions since `asOf`, in order of day. */
  pendingActions: PastAction[];
  /** The units that it sums: one, or all of the advertiser's. */
  units: UnitHistory[];
  advertiser: AdvertiserHistory;
  timeline: Timeline;
}

export interface LabelledWindow extends Window {
  /** Whether it churned or, in the other tasks, whether its spend or take rate rose. */
  positive: boolean;
  /** How far its spend over the horizon fell short of the window's pace. */
  lostSpend: number;
}

/** A key that tells units apart across sources. */
export const unitKey = ({ source, unitId }: Window): string => `${source}\t${unitId}`;

/** The last day that a window has any data for. Its horizon starts the day after. */
export const lastKnownDay = (window: Window): Day => window.pendingActions.at(-1)?.day ?? window.asOf;

/** Floating-point error in a sum of money must not tip a comparison with epsilon. */
const roundToMicros = (money: number): number => toMicros(money) / 1e6;

/** The last end date in these rows, or NEVER if there is none or the unit has since spent past it. */
export function plannedEnd({ reports }: UnitHistory, rows: number[]): Day {
  let end = NEVER;
  for (const row of rows) {
    if (reports[row + REPORT.endDay] !== NEVER) end = reports[row + REPORT.endDay];
    // Platforms book a little spend on the day after an end.
    if (reports[row + REPORT.day] > end + 1 && reports[row + REPORT.cost] > 0) end = NEVER;
  }
  return end;
}

/** Few units have an end date that is this early, and this quick test spares the rest the search for theirs. */
function mayEndBy({ reports }: UnitHistory, day: Day): boolean {
  for (let row = 0; row < reports.length; row += REPORT_WIDTH) if (reports[row + REPORT.endDay] <= day) return true;
  return false;
}

/** A budget often runs out a little before its end date, so stopping up to this many days early is still as planned. */
const EARLY_END_DAYS = 3;

const isStillSpending = ({ restDays }: Timeline, idleDays: number): boolean =>
  restDays.slice(0, idleDays).every(Boolean);

function isEndingAsPlanned(unit: UnitHistory, timeline: Timeline, idleDays: number, horizon: number): boolean {
  if (!mayEndBy(unit, timeline.asOf + horizon)) return false;
  const end = plannedEnd(unit, knownRows(unit, timeline));
  if (end > timeline.asOf + horizon) return false;
  return isStillSpending(timeline, idleDays) || end <= timeline.days[idleDays] + EARLY_END_DAYS;
}

function buildWindow(
  source: string,
  unitId: string,
  advertiser: AdvertiserHistory,
  units: UnitHistory[],
  timeline: Timeline,
  settings: ChurnSettings,
): Window | undefined {
  const { asOf } = timeline;
  const costs = zeros(settings.window);
  let hasPlannedEnd = true;
  for (const unit of units) {
    const unitIdleDays = addSpend(unit, timeline, costs);
    if (unitIdleDays !== Infinity) hasPlannedEnd &&= isEndingAsPlanned(unit, timeline, unitIdleDays, settings.horizon);
  }
  const { calendar, days } = timeline;
  const cost = roundToMicros(sumBy(costs, (daily, ago) => daily * levelOn(calendar, days[ago] ?? asOf)));
  if (cost <= settings.epsilon) return undefined;
  const idleDays = costs.findIndex((daily) => daily > 0);
  return {
    source,
    unitId,
    advertiserId: advertiser.id,
    asOf,
    cost,
    idleDays,
    stillSpending: isStillSpending(timeline, idleDays),
    hasPlannedEnd,
    stoppedWithOthers: hasStoppedWithOthers(advertiser.holds, days[idleDays], asOf),
    pendingActions: [],
    units,
    advertiser,
    timeline,
  };
}

/** The actions after the window's last closed day, up to and including `through`. */
export function actionsAfter({ units, asOf }: Window, through: Day): PastAction[] {
  const later: PastAction[] = [];
  for (const { actions } of units) {
    let index = actions.length;
    while (index > 0 && actions[index - 1].day > asOf) index--;
    for (; index < actions.length && actions[index].day <= through; index++) later.push(actions[index]);
  }
  return units.length > 1 ? later.sort((a, b) => a.day - b.day) : later;
}

/** Selects units or advertisers by id, before any work is done on them. */
type IdFilter = (id: string) => boolean;

/** An advertiser's windows: one for each eligible unit, or one for them all. It has none while it is held. */
function buildAdvertiserWindows(
  source: string,
  advertiser: AdvertiserHistory,
  marketTimeline: Timeline,
  settings: ChurnSettings,
  isWanted?: IdFilter,
): Window[] {
  const { asOf } = marketTimeline;
  const calendar = maskHeldDays(marketTimeline.calendar, advertiser.holds, asOf);
  if (!isClosed(calendar, asOf)) return [];
  const hasOwnCalendar = calendar !== marketTimeline.calendar;
  const timeline = hasOwnCalendar ? buildTimeline(calendar, asOf, settings.window) : marketTimeline;
  const build = (id: string, units: UnitHistory[]): Window | undefined =>
    !isWanted || isWanted(id) ? buildWindow(source, id, advertiser, units, timeline, settings) : undefined;
  // An advertiser consists only of the units with reports on the timeline, so that a longer read changes nothing.
  const isOnTimeline = (unit: UnitHistory): boolean => firstReportDay(unit, timeline) !== NEVER;
  const windows =
    settings.level === 'unit'
      ? advertiser.units.map((unit) => build(unit.id, [unit]))
      : [build(advertiser.id, advertiser.units.filter(isOnTimeline))];
  return windows.filter((window) => window !== undefined);
}

/** The windows of all who are eligible at the end of a closed day. With `liveDay`, they include actions up to that day. */
export function buildWindows(
  { source, calendar, advertisers }: MarketHistory,
  asOf: Day,
  settings: ChurnSettings,
  liveDay: Day = asOf,
  isWanted?: IdFilter,
): Window[] {
  if (!isClosed(calendar, asOf)) return [];
  const timeline = buildTimeline(calendar, asOf, settings.window);
  const windows = adjustForSlumps(advertisers, calendar).flatMap((advertiser) =>
    buildAdvertiserWindows(source, advertiser, timeline, settings, isWanted),
  );
  if (liveDay > asOf) for (const window of windows) window.pendingActions = actionsAfter(window, liveDay);
  return windows;
}

/** Sums what was really spent and sold, which undoes the adjustment for slumps. */
function sumReports(
  { units, timeline }: Window,
  selectRows: (unit: UnitHistory) => number[],
): { cost: number; gmv: number } {
  let cost = 0;
  let gmv = 0;
  for (const unit of units) {
    for (const row of selectRows(unit)) {
      const level = levelOn(timeline.calendar, unit.reports[row + REPORT.day]);
      cost += level * unit.reports[row + REPORT.cost];
      gmv += level * unit.reports[row + REPORT.gmv];
    }
  }
  return { cost: roundToMicros(cost), gmv };
}

/** Whether all of the window's units that were active had a planned end by `lastDay`, as known on that day. */
function endedAsPlanned({ units, timeline }: Window, windowDays: number, lastDay: Day): boolean {
  if (units.length === 1 && !mayEndBy(units[0], lastDay)) return false;
  return units.every((unit) => {
    const rows = selectReportRows(unit, startOfLastDays(timeline, windowDays), lastDay, lastDay);
    return rows.length === 0 || plannedEnd(unit, rows) <= lastDay;
  });
}

/**
 * Adds the outcome, as known on `through`, to the window itself. There is no label if a day of the horizon is unknown,
 * if the end was planned, or if a coupon may have changed the outcome.
 */
export function labelWindow(window: Window, settings: ChurnSettings, through: Day): LabelledWindow | undefined {
  const { timeline, asOf } = window;
  const { horizon, epsilon, task } = settings;
  const lastDay = lastKnownDay(window) + horizon;
  if (lastDay > through || untreatedWeight(window.advertiser.coupons, asOf, lastDay) === 0) return undefined;
  const calendar = maskHeldDays(timeline.calendar, window.advertiser.holds, through);
  for (let day = asOf + 1; day <= lastDay; day++) if (!isClosed(calendar, day)) return undefined;
  // A planned end is not churn, whether it was set before the window closed or after.
  if (window.hasPlannedEnd || endedAsPlanned(window, settings.window, lastDay)) return undefined;

  const after = sumReports(window, (unit) => selectReportRows(unit, lastDay + 1 - horizon, lastDay, through));
  let positive = after.cost <= epsilon;
  if (task !== 'churn') {
    const before = sumReports(window, (unit) => knownRows(unit, timeline, horizon));
    if (task === 'take-rate-up' && !(before.gmv > 0)) return undefined;
    // The take rate is cost over GMV. The two rates are cross-multiplied, because the later GMV may be 0.
    positive = task === 'spend-up' ? after.cost > before.cost : after.cost * before.gmv > before.cost * after.gmv;
  }
  const expectedCost = (window.cost * horizon) / settings.window;
  const lostSpend = Math.min(expectedCost, Math.max(0, expectedCost - after.cost));
  return Object.assign(window, { positive, lostSpend });
}

/**
 * The full windows that end on `from` or later, and whose outcome is known by `through`. They are built one advertiser
 * at a time, so that its history stays in the processor's cache.
 */
export function buildLabelledWindows(
  markets: MarketHistory[],
  settings: ChurnSettings,
  from: Day,
  through: Day,
  isWanted?: IdFilter,
): LabelledWindow[] {
  const labelled: LabelledWindow[] = [];
  for (const { source, calendar, advertisers } of markets) {
    const first = Math.max(from, calendar.first + settings.window - 1);
    const timelines = indices(through - settings.horizon + 1 - first, first)
      .filter((asOf) => isClosed(calendar, asOf))
      .map((asOf) => buildTimeline(calendar, asOf, settings.window));
    for (const advertiser of adjustForSlumps(advertisers, calendar)) {
      for (const timeline of timelines) {
        // A window that was held out from a coupon is repeated, to stand in for those that got one.
        const copies = untreatedWeight(advertiser.coupons, timeline.asOf, timeline.asOf + settings.horizon);
        for (const window of buildAdvertiserWindows(source, advertiser, timeline, settings, isWanted)) {
          const known = labelWindow(window, settings, through);
          for (let copy = 0; known && copy < copies; copy++) labelled.push(known);
        }
      }
    }
  }
  return labelled;
}
