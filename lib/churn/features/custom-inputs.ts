/** The inputs that users define: the signals on their reports, and their own targets of actions. Each gives two features. */
import { sumBy } from 'es-toolkit';
import { mostFrequent, sampleEvenly } from '../../base/collections.ts';
import { indices, zeros } from '../../base/numbers.ts';
import { type PastAction, REPORT, REPORT_WIDTH } from '../windows/history.ts';
import { daysAgo, knownRows, startOfLastDays } from '../windows/timeline.ts';
import type { Window } from '../windows/windows.ts';
import { logChange } from './actions.ts';
import { log1p } from './series.ts';
import { type CustomInput, listSeenActions } from './vocabulary.ts';

export const FEATURES_PER_INPUT = 2;

/** What a reason can say of an input: a signal's latest value and its median, or how a target was last changed. */
export type CustomFact =
  | { kind: 'signal'; name: string; value: number; typical: number }
  | { kind: 'target'; name: string; action: PastAction };

const MAX_SIGNALS = 32;
const MAX_TARGETS = 8;
/** An input that was seen in fewer windows or actions could only be memorised. */
const MIN_COUNT = 20;
const QUANTILE_COUNT = 63;
const MAX_FIT_WINDOWS = 5000;

/** A signal's values on the window's days that have one, newest first. Segments and units are weighted by their spend. */
function readSignal({ units, timeline }: Window, name: string, windowDays: number): number[] {
  const sums = zeros(windowDays);
  const weights = zeros(windowDays);
  for (const unit of units) {
    const values = unit.signals?.[name];
    if (!values) continue;
    for (const row of knownRows(unit, timeline, windowDays)) {
      const value = values[row / REPORT_WIDTH];
      if (Number.isNaN(value)) continue;
      const ago = daysAgo(unit.reports, row, timeline);
      const weight = 1 + Math.abs(unit.reports[row + REPORT.cost]);
      sums[ago] += weight * value;
      weights[ago] += weight;
    }
  }
  // Rounding undoes the error of the weighted mean, so that equal values stay equal when they are ranked.
  return sums.map((sum, ago) => Math.fround(sum / weights[ago])).filter((value) => !Number.isNaN(value));
}

/** The logit of a value's rank. It is near 0 at the median in any unit of measure, and it spreads out both tails. */
function scaleByRank(value: number, quantiles: number[]): number {
  let below = 0;
  for (const quantile of quantiles) {
    if (quantile > value) break;
    below += quantile < value ? 1 : 0.5;
  }
  return Math.log((below + 0.5) / (quantiles.length - below + 0.5));
}

/** The window's and the pending actions on a target. An opening value is no change, so it is left out. */
function listChanges(window: Window, name: string, windowDays: number): PastAction[] {
  const from = startOfLastDays(window.timeline, windowDays);
  const isChange = ({ target, targetId, verb }: PastAction): boolean =>
    target === 'custom' && targetId === name && verb !== 'add';
  return window.units
    .flatMap(({ actions }) =>
      actions.filter((action) => action.day >= from && action.day <= window.asOf && isChange(action)),
    )
    .concat(window.pendingActions.filter(isChange));
}

export function fitCustomInputs(windows: Window[], windowDays: number): CustomInput[] {
  const sample = sampleEvenly(windows, MAX_FIT_WINDOWS);
  const names = sample.flatMap(({ units }) => Object.keys(units[0].signals ?? {}));
  const signals = mostFrequent(names, MAX_SIGNALS).flatMap((name): CustomInput[] => {
    const values = Float32Array.from(sample.flatMap((window) => readSignal(window, name, windowDays)[0] ?? [])).sort();
    const quantiles = indices(QUANTILE_COUNT).map(
      (rank) => values[Math.floor(((rank + 0.5) / QUANTILE_COUNT) * values.length)],
    );
    return values.length >= MIN_COUNT ? [{ kind: 'signal', name, quantiles }] : [];
  });
  const targets = listSeenActions(windows)
    .filter(({ target }) => target === 'custom')
    .map(({ targetId }) => targetId);
  return [
    ...signals,
    ...mostFrequent(targets, MAX_TARGETS, MIN_COUNT).map((name): CustomInput => ({ kind: 'target', name })),
  ];
}

/**
 * Writes each input's features from `offset` on, and returns its fact. A signal gives its latest value and how far that
 * is from the window's mean. A target gives the log of its change and the number of changes. With no data, both stay 0.
 */
export function writeCustomInputs(
  out: Float32Array,
  offset: number,
  window: Window,
  inputs: CustomInput[],
  windowDays: number,
): Array<CustomFact | undefined> {
  return inputs.map((input, index): CustomFact | undefined => {
    const { name } = input;
    const first = offset + index * FEATURES_PER_INPUT;
    if (input.kind === 'target') {
      const changes = listChanges(window, name, windowDays);
      if (changes.length === 0) return undefined;
      out[first] = sumBy(changes, logChange) / window.units.length;
      out[first + 1] = log1p(changes.length);
      return { kind: 'target', name, action: changes[changes.length - 1] };
    }
    const { quantiles } = input;
    const values = readSignal(window, name, windowDays);
    if (values.length === 0) return undefined;
    out[first] = scaleByRank(values[0], quantiles);
    out[first + 1] = out[first] - sumBy(values, (value) => scaleByRank(value, quantiles)) / values.length;
    return { kind: 'signal', name, value: values[0], typical: quantiles[quantiles.length >> 1] };
  });
}
