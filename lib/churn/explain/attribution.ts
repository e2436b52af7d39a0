/** How much each indicator's departure from the usual adds to a window's risk. */

import { zeros } from '../../base/numbers.ts';
import { type Batch, select } from '../features/batch.ts';
import { DAY_WIDTH } from '../features/encode.ts';
import { INDICATORS, isPrice } from '../features/indicators.ts';

export interface Blame {
  /** An index into INDICATORS. */
  column: number;
  departure: number;
  /** How far the risk's logit would fall if it were back at its usual. */
  harm: number;
}

/** An indicator that is closer than this to its usual is no reason. */
const LEAST_DEPARTURE = 0.05;

/** Good news is never a reason, whatever it goes with. Spend may be bad news either way. */
export const isWorse = ({ column, departure }: Blame): boolean => departure > 0 === PRICES[column];
const PRICES = INDICATORS.map(isPrice);
export const COST = INDICATORS.indexOf('cost');

/** Each indicator's log over its usual, as a mean over the window in which recent days weigh more. */
export function departuresOf({ days, dayWeights, size }: Batch, window: number): number[] {
  const count = dayWeights.length / size;
  const departures = zeros(INDICATORS.length);
  for (let row = window * count; row < (window + 1) * count; row++) {
    for (let column = 0; column < departures.length; column++) {
      departures[column] += dayWeights[row] * days[row * DAY_WIDTH + column];
    }
  }
  return departures;
}

/** From the intent alone: a weight times a departure. It leaves out what the Bi-GRU makes of the indicators. */
export function estimateBlame(batch: Batch, window: number, weights: Float32Array): Blame[] {
  const blames: Blame[] = [];
  departuresOf(batch, window).forEach((departure, column) => {
    if (Math.abs(departure) >= LEAST_DEPARTURE) blames.push({ column, departure, harm: -departure * weights[column] });
  });
  return blames;
}

/**
 * Replaces these estimates, given for each of a batch's windows, with measurements: the network is run again with each
 * indicator that could be a reason put back to its usual. `risksOf` gives a batch's two logits a window, and `risks` are this one's.
 */
export function measureBlame(
  batch: Batch,
  blames: Blame[][],
  risks: Float32Array,
  risksOf: (batch: Batch) => Float32Array,
): void {
  const trials = blames.flatMap((own, window) =>
    own.filter((blame) => isWorse(blame) || blame.column === COST).map((blame) => ({ window, blame })),
  );
  if (trials.length === 0) return;
  const altered = select(
    batch,
    Uint32Array.from(trials, ({ window }) => window),
  );
  const cells = altered.days.length / altered.size;
  trials.forEach(({ blame }, trial) => {
    for (let cell = trial * cells + blame.column; cell < (trial + 1) * cells; cell += DAY_WIDTH) altered.days[cell] = 0;
  });
  const without = risksOf(altered);
  trials.forEach(({ window, blame }, trial) => {
    blame.harm = risks[2 * window] - without[2 * trial];
  });
}
