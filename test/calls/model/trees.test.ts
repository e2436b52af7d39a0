import { range } from 'es-toolkit';
import { expect, test } from 'vitest';
import { seededRandom } from '../../../lib/base/random.ts';
import { binRows, runTrees, trainTrees } from '../../../lib/calls/model/trees.ts';
import { sigmoid } from '../../../lib/churn/model/calibration.ts';

test('trees learn the rate of an outcome that needs two inputs at once, and ignore rows of no weight', () => {
  const random = seededRandom(1);
  const inputs = range(2000).map(() => range(3).map(() => 3 * random() - 1.5));
  const rate = ([first, second]) => (first > 0 && second > 0 ? 0.9 : 0.2);
  const weights = inputs.map((_, row) => row % 2);
  const targets = inputs.map((values, row) => (weights[row] ? rate(values) : 1));
  const binned = binRows(Float32Array.from(inputs.flat()), 3);
  const trees = trainTrees(binned, { targets, weights }, range(inputs.length), random);

  const probes = binRows(Float32Array.of(1, 1, 0, 1, -1, 0, -1, 1, 0), 3);
  const risks = range(3).map((row) => sigmoid(runTrees(trees, probes, row)));
  expect(risks).toEqual([0.9, 0.2, 0.2].map((risk) => expect.closeTo(risk, 1)));
});
