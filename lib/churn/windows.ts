/** Who is scored on a day, and what then became of them. */
import type { Day } from '../day.ts';
import { type AdvertiserHistory, type Market, NEVER, type PastAction, REPORT, type UnitHistory } from './history.ts';
import type { ChurnSettings } from './settings.ts';
import { eachKnownRow, eachRow, isClosed, type Timeline, timelineOf } from './timeline.ts';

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

/** The last day that a window knows anything of. Its horizon starts the day after. */
export const lastDayOf = (window: Window): Day => window.pending.at(-1)?.day ?? window.asOf;

/** Sums of decimal money pick up binary dust, which must not tip a comparison with epsilon. */
const toMicros = (money: number): number => Math.round(money * 1e6) / 1e6;

/** The end last stated for the unit by then, unless it has since spent past it. */
function plannedEnd(unit: UnitHistory, from: Day, knownOn: Day): Day {
  let end = NEVER;
  eachRow(unit, from, knownOn, knownOn, (row, day) => {
    if (unit.reports[row + REPORT.endDay] !== NEVER) end = unit.reports[row + REPORT.endDay];
    // Platforms book a little spend on the day after an end.
    if (day > end + 1 && unit.reports[row + REPORT.cost] > 0) end = NEVER;
  });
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
  const costs = new Array<number>(settings.window).fill(0);
  let ending = true;
  for (const unit of units) {
    let spent = false;
    eachKnownRow(unit, timeline, settings.window, (row, ago) => {
      costs[ago] += unit.reports[row + REPORT.cost];
      spent ||= unit.reports[row + REPORT.cost] > 0;
    });
    if (spent) ending &&= plannedEnd(unit, timeline.from, asOf) <= asOf + settings.horizon;
  }
  const cost = toMicros(costs.reduce((sum, daily) => sum + daily));
  if (cost <= settings.epsilon) return undefined;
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
    for (const units of settings.level === 'unit' ? advertiser.units.map((unit) => [unit]) : [advertiser.units]) {
      const id = settings.level === 'unit' ? units[0].id : advertiser.id;
      const window = wanted(id) && windowOf(source, id, advertiser, units, timeline, settings);
      if (!window) continue;
      if (liveDay > asOf) window.pending = actionsAfter(window, liveDay);
      windows.push(window);
    }
  }
  return windows;
}

/** What became of the window, as known on `through`. Nothing, if any day of that is unknown or the end was planned. */
export function label(window: Window, settings: ChurnSettings, through: Day): LabelledWindow | undefined {
  const { units, timeline } = window;
  const { horizon, epsilon, task } = settings;
  const last = lastDayOf(window) + horizon;
  if (window.ending || last > through) return undefined;
  for (let day = window.asOf + 1; day <= last; day++) if (!isClosed(timeline.calendar, day)) return undefined;

  const [before, after] = [
    { cost: 0, gmv: 0 },
    { cost: 0, gmv: 0 },
  ];
  let ended = true;
  for (const unit of units) {
    const addTo = (sums: typeof after) => (row: number) => {
      sums.cost += unit.reports[row + REPORT.cost];
      sums.gmv += unit.reports[row + REPORT.gmv];
    };
    eachRow(unit, last + 1 - horizon, last, through, addTo(after));
    if (task !== 'churn') eachKnownRow(unit, timeline, horizon, addTo(before));
    // An end date can be set after the window, and is then no more a churn than one set before it.
    ended &&= plannedEnd(unit, timeline.days[Math.min(settings.window, timeline.days.length) - 1], last) <= last;
  }
  if (ended || (task === 'take-rate-up' && !(before.gmv > 0))) return undefined;
  const positive = {
    churn: toMicros(after.cost) <= epsilon,
    'spend-up': toMicros(after.cost) > toMicros(before.cost),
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
        if (known) labelled.push(known);
      }
    }
  }
  return labelled;
}
