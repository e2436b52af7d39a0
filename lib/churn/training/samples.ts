/** The windows that a model learns from, their targets, and which of them are held out. */
import type { Day } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { indices, sum, sumOf } from '../../base/numbers.ts';
import { type Random, seeded, shuffle } from '../../base/random.ts';
import { kindOf, PAUSED } from '../features/actions.ts';
import type { ChurnSettings } from '../model/settings.ts';
import type { Market } from '../windows/history.ts';
import {
  actionsAfter,
  type LabelledWindow,
  label,
  labelledWindows,
  lastDayOf,
  unitOf,
  windowsOn,
} from '../windows/windows.ts';

/** More windows, or more days in them all, are thinned at random, which bounds the time and memory of training. */
const MOST = { windows: 200_000, days: 2_000_000 };

/** Markets change, so a window counts half as much as one this many days newer. */
const HALF_LIFE = 60;

/** How many open days a live score may have to cover. */
const OPEN_DAYS = 3;

function roughCount(markets: Market[], settings: ChurnSettings, through: Day): number {
  let count = 0;
  for (const market of markets) {
    const stride = Math.ceil((through - market.calendar.first + 1) / 8);
    for (let day = through - settings.horizon; day >= market.calendar.first; day -= stride) {
      count += stride * windowsOn(market, day, settings).length;
    }
  }
  return count;
}

/**
 * The window as a live score would meet it, right after one of its next actions. Whether an action is picked depends
 * on nothing that came after it. Pauses are rare and matter most, so they are picked more often.
 */
function cutShort(window: LabelledWindow, random: Random): LabelledWindow[] {
  const later = actionsAfter(window, window.asOf + OPEN_DAYS);
  return later.flatMap((action, index) => {
    const chance = kindOf(action) === PAUSED ? 1 / (action.day - window.asOf) : 0.1 / (index + 1) ** 1.5;
    return random() < chance ? [{ ...window, pending: later.slice(0, index + 1) }] : [];
  });
}

export function drawSamples(markets: Market[], settings: ChurnSettings, through: Day): LabelledWindow[] {
  const random = seeded(settings.seed);
  const share = Math.min(MOST.windows, MOST.days / settings.window) / roughCount(markets, settings, through);
  return labelledWindows(markets, settings, -Infinity, through, () => random() < share).flatMap((window) => [
    window,
    ...cutShort(window, random).flatMap((live) => label(live, settings, through) ?? []),
  ]);
}

/** The network's first output is the bad outcome, so that satisfaction counts against it in every task. */
export const isBad = (window: LabelledWindow, { task }: ChurnSettings): boolean =>
  window.positive === (task === 'churn');

/** [window, 2] each: the network's two targets, and how much each counts. Lost spend counts for more in large units. */
export function targetsOf(
  windows: LabelledWindow[],
  settings: ChurnSettings,
): { targets: Float32Array; importance: Float32Array } {
  const [targets, importance] = [new Float32Array(2 * windows.length), new Float32Array(2 * windows.length)];
  const typical = sumOf(windows, ({ cost }) => Math.sqrt(cost)) / windows.length;
  const newest = windows.reduce((day, { asOf }) => Math.max(day, asOf), 0);
  windows.forEach((window, index) => {
    targets[2 * index] = Number(isBad(window, settings));
    targets[2 * index + 1] = window.lostSpend / ((window.cost * settings.horizon) / settings.window);
    const recency = Math.max(0.05, 0.5 ** ((newest - window.asOf) / HALF_LIFE));
    importance[2 * index] = recency;
    importance[2 * index + 1] = recency * Math.min(5, Math.sqrt(window.cost) / typical);
  });
  return { targets, importance };
}

/** How many different units had the outcome, or did not. Their windows overlap, so a count of windows would flatter. */
export const countUnits = (windows: LabelledWindow[], positive: boolean): number =>
  new Set(windows.filter((window) => window.positive === positive).map(unitOf)).size;

/** How many different units must have had each outcome, for any model and for one that is not called weak. */
export const FEWEST = { needed: 10, sound: 50 };

export function requireEnough(
  markets: Market[],
  windows: LabelledWindow[],
  settings: ChurnSettings,
  through: Day,
): void {
  const { window, horizon, epsilon, task, level } = settings;
  const closedDays = ({ calendar }: Market): number =>
    sum(calendar.closed.subarray(0, Math.max(0, through + 1 - calendar.first)));
  const days = Math.max(0, ...markets.map(closedDays));
  const [positives, negatives] = [countUnits(windows, true), countUnits(windows, false)];
  const fail = (message: string): never => {
    throw new UserError('too-little-data', `Too little to learn from: ${message}.`);
  };
  if (days < window + horizon) {
    fail(
      `a model needs ${window + horizon} closed days (a window of ${window} and a horizon of ${horizon}), and there are ${days}`,
    );
  }
  if (windows.length === 0) {
    const advice = task === 'take-rate-up' ? 'A take rate needs a gmv column' : 'For small spend, lower --epsilon';
    fail(
      `no ${level} spent more than ${epsilon} in ${window} days and has a label for the ${horizon} after. ${advice}`,
    );
  }
  if (Math.min(positives, negatives) < FEWEST.needed) {
    const outcome = task === 'churn' ? 'churned' : 'rose';
    fail(
      `a model needs ${FEWEST.needed} ${level}s that ${outcome} and as many that did not, and there are ${positives} and ${negatives}`,
    );
  }
}

export interface Split {
  by: 'time' | 'unit';
  /** Indexes of the windows to learn from, and of those held out. */
  early: number[];
  held: number[];
}

/** Holds out the last fifth of the windows, a horizon after the rest. Short histories hold out a quarter of the units. */
export function holdOut(windows: LabelledWindow[], settings: ChurnSettings): Split {
  const rows = indices(windows.length);
  const cutoff = Uint32Array.from(windows, ({ asOf }) => asOf).sort()[Math.floor(0.8 * windows.length)];
  const early = rows.filter((row) => lastDayOf(windows[row]) + settings.horizon <= cutoff);
  if (early.length >= 0.25 * windows.length)
    return { by: 'time', early, held: rows.filter((row) => windows[row].asOf >= cutoff) };
  const units = shuffle([...new Set(windows.map(unitOf))], seeded(settings.seed));
  const heldUnits = new Set(units.slice(0, units.length / 4));
  const isHeld = (row: number): boolean => heldUnits.has(unitOf(windows[row]));
  return { by: 'unit', early: rows.filter((row) => !isHeld(row)), held: rows.filter(isHeld) };
}
