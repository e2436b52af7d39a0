/** Brings the summary's and the habits' columns to a mean of 0 and a spread of about 1, as measured in training. */
import { clamp } from '../../base/numbers.ts';
import { ACCOUNT_WIDTH } from './advertiser.ts';
import type { Batch } from './batch.ts';

const SCALED = ['summary', 'habits'] as const;

/** A column that never varied has a scale of 0, so the network is never shown what it could not learn. */
export type Scaling = Record<(typeof SCALED)[number], Array<{ mean: number; scale: number }>>;

/** Rare flags would be blown up by their own small spread. */
const LEAST_SPREAD = 0.2;
const FEWEST_ADVERTISERS = 20;

function measure(values: Float32Array, rows: number): Scaling['summary'] {
  const width = values.length / rows;
  const [sums, squares] = [new Float64Array(width), new Float64Array(width)];
  for (let row = 0; row < values.length; row += width) {
    for (let column = 0; column < width; column++) {
      sums[column] += values[row + column];
      squares[column] += values[row + column] * values[row + column];
    }
  }
  return Array.from(sums, (sum, column) => {
    const spread = Math.sqrt(Math.max(0, squares[column] / rows - (sum / rows) ** 2));
    return { mean: sum / rows, scale: spread < 1e-4 ? 0 : 1 / Math.max(spread, LEAST_SPREAD) };
  });
}

/** With only a few advertisers, their accounts' ups and downs just tell the date, so those columns are left out. */
export function learnScaling({ summary, habits, size }: Batch, advertisers: number = Infinity): Scaling {
  const scaling = { summary: measure(summary, size), habits: measure(habits, size) };
  if (advertisers < FEWEST_ADVERTISERS) {
    for (const column of [...scaling.summary.slice(0, ACCOUNT_WIDTH), ...scaling.habits]) column.scale = 0;
  }
  return scaling;
}

/** In place. */
export function scale(batch: Batch, scaling: Scaling): Batch {
  for (const name of SCALED) {
    const [values, columns] = [batch[name], scaling[name]];
    for (let row = 0; row < values.length; row += columns.length) {
      for (let column = 0; column < columns.length; column++) {
        values[row + column] = clamp((values[row + column] - columns[column].mean) * columns[column].scale, 6);
      }
    }
  }
  return batch;
}
