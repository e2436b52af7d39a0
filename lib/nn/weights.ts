/** Initializes, saves and loads a network's named weights. */
import type { Random } from '../base/random.ts';
import { download, type Matrix, persistent, view } from './memory.ts';

/** A network's weights as JSON. Each matrix is stored as little-endian 32-bit floats in base64. */
export type SavedWeights<Name extends string = string> = Record<Name, { columns: number; floats: string }>;

export type Weights<Name extends string = string> = Record<Name, Matrix>;

export function mapWeights<Name extends string, From, To>(
  weights: Record<Name, From>,
  transform: (weight: From) => To,
): Record<Name, To> {
  const mapped = {} as Record<Name, To>;
  for (const name in weights) mapped[name] = transform(weights[name]);
  return mapped;
}

const glorotLimit = (inputs: number, outputs: number): number => Math.sqrt(6 / (inputs + outputs));

/** Draws each element uniformly between −limit and limit. The default is Glorot initialization. */
export function randomMatrix(
  random: Random,
  rows: number,
  columns: number,
  limit: number = glorotLimit(rows, columns),
): Matrix {
  return persistent(
    Float32Array.from({ length: rows * columns }, () => limit * (2 * random() - 1)),
    columns,
  );
}

/** Glorot-initialized weights for `dense`, with a zero bias. A small gain makes a last layer start near zero. */
export function denseWeights(random: Random, inputs: number, outputs: number, gain: number = 1): Matrix {
  const limit = gain * glorotLimit(inputs, outputs);
  const values = Float32Array.from({ length: (inputs + 1) * outputs }, () => limit * (2 * random() - 1));
  return persistent(values.fill(0, inputs * outputs), outputs);
}

export function saveWeights<Name extends string>(weights: Weights<Name>): SavedWeights<Name> {
  return mapWeights(weights, (matrix) => ({
    columns: matrix.columns,
    floats: Buffer.from(download(matrix).buffer).toString('base64'),
  }));
}

/** Moves the weights, in place, half of the way to some saved ones. */
export function moveHalfway<Name extends string>(weights: Weights<Name>, saved: SavedWeights<Name>): void {
  for (const name in weights) {
    const target = decodeFloats(saved[name].floats);
    const values = view(weights[name]);
    values.set(values.map((value, index) => (value + target[index]) / 2));
  }
}

const decodeFloats = (base64: string): Float32Array =>
  new Float32Array(new Uint8Array(Buffer.from(base64, 'base64')).buffer);

export function loadWeights<Name extends string>(saved: SavedWeights<Name>): Weights<Name> {
  return mapWeights(saved, ({ columns, floats }) => persistent(decodeFloats(floats), columns));
}
