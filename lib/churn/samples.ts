/** The windows that a model learns from, with their targets. */
import type { Day } from '../day.ts';
import { type Random, seeded } from '../random.ts';
import { kindOf, PAUSED } from './actions.ts';
import type { Market } from './history.ts';
import type { ChurnSettings } from './settings.ts';
import { actionsAfter, type LabelledWindow, label, labelledWindows, windowsOn } from './windows.ts';

/** More are thinned at random, which bounds the time and memory of training. */
export const MOST_WINDOWS = 200_000;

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
  const share = MOST_WINDOWS / roughCount(markets, settings, through);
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
  const typical = windows.reduce((sum, { cost }) => sum + Math.sqrt(cost), 0) / windows.length;
  windows.forEach((window, index) => {
    targets[2 * index] = Number(isBad(window, settings));
    targets[2 * index + 1] = window.lostSpend / ((window.cost * settings.horizon) / settings.window);
    importance[2 * index] = 1;
    importance[2 * index + 1] = Math.min(5, Math.sqrt(window.cost) / typical);
  });
  return { targets, importance };
}
