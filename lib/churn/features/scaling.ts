/** Standardises the columns of the summary and of the habits, with the means and deviations seen in training. */
import { clampMagnitude, sum } from '../../base/numbers.ts';
import { ADVERTISER_WIDTH } from './advertiser.ts';
import type { FeatureBatch } from './batch.ts';

const SCALED_PARTS = ['summary', 'habits'] as const;

interface ColumnScaling {
  mean: number;
  /** It is 0 for a column that never varied, so that the network is never shown what it could not learn. */
  scale: number;
}

export type Scaling = Record<(typeof SCALED_PARTS)[number], ColumnScaling[]>;

/** A column that varies less than this is taken to be constant. */
const CONSTANT_DEVIATION = 1e-4;
/** Without this floor, a rare flag would be blown up by its own small deviation. */
const MIN_STANDARD_DEVIATION = 0.2;
const MAX_Z_SCORE = 6;
/** With fewer advertisers, their features would only tell the network the date, so they are left out. */
const MIN_ADVERTISERS = 20;

function fitColumns(values: Float32Array, weights: number[]): ColumnScaling[] {
  const width = values.length / weights.length;
  const rows = sum(weights);
  const sums = new Float64Array(width);
  const squares = new Float64Array(width);
  for (let row = 0; row < weights.length; row++) {
    for (let column = 0; column < width; column++) {
      const value = values[row * width + column];
      sums[column] += weights[row] * value;
      squares[column] += weights[row] * value * value;
    }
  }
  return Array.from(sums, (total, column) => {
    const mean = total / rows;
    const deviation = Math.sqrt(Math.max(0, squares[column] / rows - mean ** 2));
    return { mean, scale: deviation < CONSTANT_DEVIATION ? 0 : 1 / Math.max(deviation, MIN_STANDARD_DEVIATION) };
  });
}

/** `weights` says how many windows each of the batch's stands for. */
export function fitScaling({ summary, habits }: FeatureBatch, weights: number[], advertiserCount: number): Scaling {
  const scaling = { summary: fitColumns(summary, weights), habits: fitColumns(habits, weights) };
  if (advertiserCount < MIN_ADVERTISERS) {
    for (const column of [...scaling.summary.slice(0, ADVERTISER_WIDTH), ...scaling.habits]) column.scale = 0;
  }
  return scaling;
}

/** Scales the batch in place, and returns it. */
export function applyScaling(batch: FeatureBatch, scaling: Scaling): FeatureBatch {
  for (const part of SCALED_PARTS) {
    const values = batch[part];
    const columns = scaling[part];
    for (let offset = 0; offset < values.length; offset += columns.length) {
      for (let column = 0; column < columns.length; column++) {
        const { mean, scale } = columns[column];
        values[offset + column] = clampMagnitude((values[offset + column] - mean) * scale, MAX_Z_SCORE);
      }
    }
  }
  return batch;
}
