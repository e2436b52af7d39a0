/** Who is scored on a day, and what then became of them. */
import { untreatedWeight } from '../coupons/experiment.ts';
import type { Day } from '../day.ts';
import { toMicros } from '../records/values.ts';
import { type AdvertiserHistory, type Market, NEVER, type PastAction, REPORT, type UnitHistory } from './history.ts';
import { zeros } from './series.ts';
import type { ChurnSettings } from './settings.ts';
import { agoOf, firstOfLast, isClosed, knownRows, rowsOf, type Timeline, timelineOf } from './timeline.ts';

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

/** The end last stated for the unit by then, unless it has since spent past it. */
function plannedEnd({ reports }: UnitHistory, rows: number[]): Day {
  let end = NEVER;
  for (const row of rows) {
    if (reports[row + REPORT.endDay] !== NEVER) end = reports[row + REPORT.endDay];
    // Platforms book a little spend on the day after an end.
    if (reports[row + REPORT.day] > end + 1 && reports[row + REPORT.cost] > 0) end = NEVER;
  }
  return end;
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
  const spenders = units.filter((unit) => {
    let spent = false;
    for (const row of knownRows(unit, timeline, settings.window)) {
      costs[agoOf(unit, row, timeline)] += unit.reports[row + REPORT.cost];
      spent ||= unit.reports[row + REPORT.cost] > 0;
    }
    return spent;
  });
  const cost = exact(costs.reduce((sum, daily) => sum + daily));
  if (cost <= settings.epsilon) return undefined;
  const ending = spenders.every((unit) => plannedEnd(unit, knownRows(unit, timeline)) <= asOf + settings.horizon);
  const idleDays = costs.findIndex((daily) => daily > 0);
  const stillSpending = timeline.rested.slice(0, idleDays).every(Boolean);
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
  const after = ({ actions }: UnitHistory): PastAction[] =>
    actions.slice(
      actions.findLastIndex(({ day }) => day <= asOf) + 1,
      actions.findLastIndex(({ day }) => day <= through) + 1,
    );
  return units.flatMap(after).sort((a, b) => a.day - b.day);
}

/**
 * Everyone who is eligible at the end of a closed day. With `liveDay`, their actions up to that day are taken in.
 * `wanted` picks among them by id, before any work is done.
 */
export function windowsOn(
  { source, calendar, advertisers }: Market,
  asOf: Day,
  settings: ChurnSettings,
  liveDay: Day = asOf,
  wanted: (id: string) => boolean = () => true,
): Window[] {
  if (!isClosed(calendar, asOf)) return [];
  const timeline = timelineOf(calendar, asOf, settings.window);
  const windows: Window[] = [];
  for (const advertiser of advertisers) {
    // What else was read must not matter, so an advertiser is only the units that have reports on the timeline.
    const groups =
      settings.level === 'unit'
        ? advertiser.units.map((unit) => [unit])
        : [advertiser.units.filter((unit) => knownRows(unit, timeline).length > 0)];
    for (const units of groups) {
      const id = settings.level === 'unit' ? units[0].id : advertiser.id;
      const window = wanted(id) && windowOf(source, id, advertiser, units, timeline, settings);
      if (!window) continue;
      if (liveDay > asOf) window.pending = actionsAfter(window, liveDay);
      windows.push(window);
    }
  }
  return windows;
}

/**
 * What became of the window, as known on `through`.
 * Nothing, if a day is unknown, the end was planned, or a coupon may have changed it.
 */
export function label(window: Window, settings: ChurnSettings, through: Day): LabelledWindow | undefined {
  const { units, timeline } = window;
  const { horizon, epsilon, task } = settings;
  const last = lastDayOf(window) + horizon;
  if (window.ending || last > through || untreatedWeight(window.advertiser.coupons, window.asOf, last) === 0)
    return undefined;
  for (let day = window.asOf + 1; day <= last; day++) if (!isClosed(timeline.calendar, day)) return undefined;

  const totals = (rowsIn: (unit: UnitHistory) => number[]): { cost: number; gmv: number } => {
    let [cost, gmv] = [0, 0];
    for (const unit of units) {
      for (const row of rowsIn(unit)) {
        cost += unit.reports[row + REPORT.cost];
        gmv += unit.reports[row + REPORT.gmv];
      }
    }
    return { cost: exact(cost), gmv };
  };
  const before = totals((unit) => knownRows(unit, timeline, horizon));
  const after = totals((unit) => rowsOf(unit, last + 1 - horizon, last, through));
  // An end that was set after the window is no more a churn than one set before it.
  const ended = units.every((unit) => {
    const rows = rowsOf(unit, firstOfLast(timeline, settings.window), last, last);
    return rows.length === 0 || plannedEnd(unit, rows) <= last;
  });
  if (ended || (task === 'take-rate-up' && !(before.gmv > 0))) return undefined;
  const positive = {
    churn: after.cost <= epsilon,
    'spend-up': after.cost > before.cost,
    'take-rate-up': after.cost * before.gmv > before.cost * after.gmv,
  }[task];
  const pace = (window.cost * horizon) / settings.window;
  return { ...window, positive, lostSpend: Math.min(pace, Math.max(0, pace - after.cost)) };
}

/** The full windows that end on `from` or later, and whose outcome is known by `through`. */
export function labelledWindows(
  markets: Market[],
  settings: ChurnSettings,
  from: Day,
  through: Day,
  wanted?: (id: string) => boolean,
): LabelledWindow[] {
  const labelled: LabelledWindow[] = [];
  for (const market of markets) {
    const first = Math.max(from, market.calendar.first + settings.window - 1);
    for (let asOf = first; asOf + settings.horizon <= through; asOf++) {
      for (const window of windowsOn(market, asOf, settings, asOf, wanted)) {
        const known = label(window, settings, through);
        // One that was held out from a coupon is repeated, to stand in for those that got one.
        const copies = untreatedWeight(window.advertiser.coupons, asOf, asOf + settings.horizon);
        for (let copy = 0; known && copy < copies; copy++) labelled.push(known);
      }
    }
  }
  return labelled;
}
