/**
 * Case-control sampling of the training windows. Most windows are uneventful, and nearly repeat those of the days beside
 * them. Keeping only some, at a higher weight, saves making their features and teaches as much.
 */
import { clamp, countBy } from 'es-toolkit';
import { seededRandom } from '../../base/random.ts';
import type { ChurnSettings } from '../model/settings.ts';
import type { LabelledWindow } from '../windows/windows.ts';
import { isBadOutcome } from './samples.ts';

/** `weight` is how many windows it stands for, itself included. The default is 1. */
export type Sample = LabelledWindow & { weight?: number };

export const getWeight = ({ weight = 1 }: Sample): number => weight;

/** The share of its window's pace that it did not go on to spend. */
export const computeLostShare = ({ lostSpend, cost }: LabelledWindow, { horizon, window }: ChurnSettings): number =>
  lostSpend / ((cost * horizon) / window);

/** A window that was still spending is eventful if it had the bad outcome, or lost at least this share of its spend. */
export const EVENTFUL_LOST_SHARE = 0.5;

/** A stratum is thinned to about as many windows as there are eventful ones, and not to fewer than about this many. */
const MIN_STRATUM_WINDOWS = 4000;
/** No stride up to this one divides a week, so every weekday is kept equally often. */
const MAX_STRIDE = 4;

function findStratum(window: LabelledWindow, settings: ChurnSettings): 'eventful' | 'uneventful' | 'quiet' {
  if (!window.stillSpending) return 'quiet';
  const isEventful = isBadOutcome(window, settings) || computeLostShare(window, settings) >= EVENTFUL_LOST_SHARE;
  return isEventful ? 'eventful' : 'uneventful';
}

/**
 * Keeps every eventful window, and the others on every few days. Each advertiser has its own days, which all of its
 * units share, so that its features are computed on few of them. The weights are set on the windows themselves.
 */
export function thinWindows(windows: LabelledWindow[], settings: ChurnSettings): Sample[] {
  const strata = windows.map((window) => findStratum(window, settings));
  const counts = countBy(strata, (stratum) => stratum);
  const wanted = Math.max(MIN_STRATUM_WINDOWS, counts.eventful ?? 0);
  const random = seededRandom(settings.seed);
  const phases = new Map<string, number>();
  return windows.filter((window: Sample, row) => {
    const stride = clamp(Math.round(counts[strata[row]] / wanted), 1, MAX_STRIDE);
    const phase = phases.get(window.advertiserId) ?? random();
    phases.set(window.advertiserId, phase);
    window.weight = stride;
    return window.asOf % stride === Math.floor(phase * stride);
  });
}
