import { minBy } from 'es-toolkit';
import { expect, test } from 'vitest';
import { seededRandom } from '../../../lib/base/random.ts';
import { findNearestNeighbours } from '../../../lib/churn/intent/segment-test.ts';

test.each([
  [7, 33],
  [1, 1],
  [0, 5],
])('%i queries find among %i candidates the neighbours that measuring each distance finds', (queryCount, count) => {
  const random = seededRandom(1);
  const draw = (length) => Array.from({ length }, () => new Float32Array(13).map(() => random() - 0.5));
  const [queries, candidates] = [draw(queryCount), draw(count)];
  const distance = (a, b) => Math.hypot(...a.map((value, index) => value - b[index]));
  const expected = queries.map((query) => minBy([...candidates.keys()], (index) => distance(query, candidates[index])));
  expect(findNearestNeighbours(queries, candidates)).toEqual(expected);
});
