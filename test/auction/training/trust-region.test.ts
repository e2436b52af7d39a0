import { expect, test } from 'vitest';
import { limitMove } from '../../../lib/auction/training/trust-region.ts';
import { download, persistent } from '../../../lib/nn/memory.ts';
import { saveWeights } from '../../../lib/nn/weights.ts';

const actorAt = (position) => ({ out: persistent(Float32Array.of(position), 1) });

/** The merit falls gently up to a position of 3, where there is a cliff. */
function moveFromOneTo(position) {
  const actor = actorAt(position);
  const check = ({ out }) => ({ merit: download(out)[0] > 3 ? 0 : 0.99 });
  const { merit } = limitMove(actor, check, { merit: 1, actor: saveWeights(actorAt(1)) });
  return { merit, position: download(actor.out)[0] };
}

test("the actor's move is halved until it stops short of a cliff, and a gentle fall is allowed", () => {
  expect(moveFromOneTo(9)).toEqual({ merit: 0.99, position: 3 });
  expect(moveFromOneTo(2)).toEqual({ merit: 0.99, position: 2 });
});
