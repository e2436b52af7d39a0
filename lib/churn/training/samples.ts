/** Draws the windows that a model is trained on, checks that there are enough, and splits off those for validation. */
import { partition, sumBy } from 'es-toolkit';
import type { Day } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { indices, sum } from '../../base/numbers.ts';
import { type Random, seededRandom, shuffle } from '../../base/random.ts';
import { isPause } from '../features/actions.ts';
import type { ChurnSettings } from '../model/settings.ts';
import type { MarketHistory } from '../windows/history.ts';
import {
  actionsAfter,
  buildLabelledWindows,
  buildWindows,
  type LabelledWindow,
  labelWindow,
  lastKnownDay,
  unitKey,
} from '../windows/windows.ts';

/** Beyond this many windows, or this many days in all of them, a random sample bounds training's time and memory. */
const MAX_WINDOWS = 200_000;
const MAX_WINDOW_DAYS = 2_000_000;
/** The number of windows is estimated from about this many days. */
const ESTIMATE_DAYS = 8;

/** A live score may have to cover this many days that are not yet closed. */
const MAX_OPEN_DAYS = 3;
/** The chance that the nth action after a window gives a live window is `first` / n ^ `decay`. */
const LIVE_SAMPLING = { first: 0.1, decay: 1.5 };

/** A model needs this many different units with each outcome. */
const MIN_UNITS_PER_CLASS = 10;

/** A split by time validates on the windows after this quantile of their days. */
const VALIDATION_QUANTILE = 0.8;
/** If that leaves a smaller share of the windows to train on, the split is by unit. */
const MIN_TRAIN_SHARE = 0.25;
const VALIDATION_UNIT_SHARE = 0.25;

/** An upper bound on a market's labelled windows, which costs nothing to compute. */
const countUnitDays = ({ advertisers, calendar }: MarketHistory, { horizon }: ChurnSettings, through: Day): number =>
  sumBy(advertisers, ({ units }) => units.length) * Math.max(0, through - horizon + 1 - calendar.first);

function estimateWindowCount(markets: MarketHistory[], settings: ChurnSettings, through: Day): number {
  let count = 0;
  for (const market of markets) {
    const stride = Math.ceil((through - market.calendar.first + 1) / ESTIMATE_DAYS);
    for (let day = through - settings.horizon; day >= market.calendar.first; day -= stride) {
      count += stride * buildWindows(market, day, settings).length;
    }
  }
  return count;
}

/**
 * Returns copies of the window as a live score would see it, right after one of its next actions. Whether an action is
 * picked depends on nothing that came after it. Pauses are rare and matter most, so they are picked more often.
 */
function sampleLiveWindows(window: LabelledWindow, random: Random): LabelledWindow[] {
  const later = actionsAfter(window, window.asOf + MAX_OPEN_DAYS);
  return later.flatMap((action, index) => {
    const chance = isPause(action)
      ? 1 / (action.day - window.asOf)
      : LIVE_SAMPLING.first / (index + 1) ** LIVE_SAMPLING.decay;
    return random() < chance ? [{ ...window, pendingActions: later.slice(0, index + 1) }] : [];
  });
}

export function drawSamples(markets: MarketHistory[], settings: ChurnSettings, through: Day): LabelledWindow[] {
  const random = seededRandom(settings.seed);
  const maxWindows = Math.min(MAX_WINDOWS, MAX_WINDOW_DAYS / settings.window);
  const mayExceed = sumBy(markets, (market) => countUnitDays(market, settings, through)) > maxWindows;
  const share = mayExceed ? maxWindows / estimateWindowCount(markets, settings, through) : 1;
  return buildLabelledWindows(markets, settings, -Infinity, through, () => random() < share).flatMap((window) => [
    window,
    ...sampleLiveWindows(window, random).flatMap((live) => labelWindow(live, settings, through) ?? []),
  ]);
}

/** The network predicts the bad outcome, churn or no rise, so that satisfaction lowers its logit in every task. */
export const isBadOutcome = (window: LabelledWindow, { task }: ChurnSettings): boolean =>
  window.positive === (task === 'churn');

/** Counts the different units with this label. A unit's windows overlap, so counting windows would overstate the data. */
export const countUnits = (windows: LabelledWindow[], positive: boolean): number =>
  new Set(windows.filter((window) => window.positive === positive).map(unitKey)).size;

const tooLittleData = (cause: string): UserError =>
  new UserError('too-little-data', `Too little to learn from: ${cause}.`);

export function requireEnoughData(
  markets: MarketHistory[],
  windows: LabelledWindow[],
  { window, horizon, epsilon, task, level }: ChurnSettings,
  through: Day,
): void {
  const countClosedDays = ({ calendar }: MarketHistory): number =>
    sum(calendar.closed.subarray(0, Math.max(0, through + 1 - calendar.first)));
  const days = Math.max(0, ...markets.map(countClosedDays));
  if (days < window + horizon) {
    throw tooLittleData(
      `a model needs ${window + horizon} closed days (a window of ${window} and a horizon of ${horizon}), and there are ${days}`,
    );
  }
  if (windows.length === 0) {
    const advice = task === 'take-rate-up' ? 'A take rate needs a gmv column' : 'For small spend, lower --epsilon';
    throw tooLittleData(
      `no ${level} spent more than ${epsilon} in ${window} days and has a label for the ${horizon} after. ${advice}`,
    );
  }
  const positives = countUnits(windows, true);
  const negatives = countUnits(windows, false);
  if (Math.min(positives, negatives) < MIN_UNITS_PER_CLASS) {
    const outcome = task === 'churn' ? 'churned' : 'rose';
    throw tooLittleData(
      `a model needs ${MIN_UNITS_PER_CLASS} ${level}s that ${outcome} and as many that did not, and there are ${positives} and ${negatives}`,
    );
  }
}

export interface Split {
  by: 'time' | 'unit';
  /** Both are indexes into the windows. */
  trainRows: number[];
  validationRows: number[];
}

/** Validates on the latest windows, and trains on those whose labels end before them. A short history is split by unit. */
export function splitForValidation(windows: LabelledWindow[], settings: ChurnSettings): Split {
  const rows = indices(windows.length);
  const days = Uint32Array.from(windows, ({ asOf }) => asOf).sort();
  const cutoff = days[Math.floor(VALIDATION_QUANTILE * windows.length)];
  const earlyRows = rows.filter((row) => lastKnownDay(windows[row]) + settings.horizon <= cutoff);
  if (earlyRows.length >= MIN_TRAIN_SHARE * windows.length) {
    return { by: 'time', trainRows: earlyRows, validationRows: rows.filter((row) => windows[row].asOf >= cutoff) };
  }
  const units = shuffle([...new Set(windows.map(unitKey))], seededRandom(settings.seed));
  const validationUnits = new Set(units.slice(0, VALIDATION_UNIT_SHARE * units.length));
  const [validationRows, trainRows] = partition(rows, (row) => validationUnits.has(unitKey(windows[row])));
  return { by: 'unit', trainRows, validationRows };
}
