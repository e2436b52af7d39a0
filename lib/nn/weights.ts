import type { Random } from '../base/random.ts';
import { download, type Matrix, resident } from './memory.ts';

/** A network's weights by name, as plain JSON: little-endian 32-bit floats in base64. */
export type SavedWeights<Name extends string = string> = Record<Name, { columns: number; floats: string }>;

export type Weights<Name extends string = string> = Record<Name, Matrix>;

export function mapWeights<Name extends string, From, To>(
  weights: Record<Name, From>,
  change: (weight: From) => To,
): Record<Name, To> {
  const changed = {} as Record<Name, To>;
  for (const name in weights) changed[name] = change(weights[name]);
  return changed;
}

/** Uniform in ±limit. The default is Glorot's. */
export function randomMatrix(
  random: Random,
  rows: number,
  columns: number,
  limit: number = Math.sqrt(6 / (rows + columns)),
): Matrix {
  return resident(
    Float32Array.from({ length: rows * columns }, () => limit * (2 * random() - 1)),
    columns,
  );
}

/** Weights for `dense`, with a bias of zeros. A small gain starts a last layer near zero. */
export function denseWeights(random: Random, inputs: number, outputs: number, gain: number = 1): Matrix {
  const limit = gain * Math.sqrt(6 / (inputs + outputs));
  const values = Float32Array.from({ length: (inputs + 1) * outputs }, () => limit * (2 * random() - 1));
  return resident(values.fill(0, inputs * outputs), outputs);
}

export function save<Name extends string>(weights: Weights<Name>): SavedWeights<Name> {
  return mapWeights(weights, (matrix) => ({
    columns: matrix.columns,
    floats: Buffer.from(download(matrix).buffer).toString('base64'),
  }));
}

export function load<Name extends string>(saved: SavedWeights<Name>): Weights<Name> {
  return mapWeights(saved, ({ columns, floats }) =>
    resident(new Float32Array(new Uint8Array(Buffer.from(floats, 'base64')).buffer), columns),
  );
}
