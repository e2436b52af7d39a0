/**
 * Keeps DDPG from diverging. The reward foresees the bidders' reactions only near the last equilibrium, and a little further
 * on a whole group of target bidders may leave. So each move of the actor is checked at equilibrium, as in TRPO's line search.
 */
import { moveHalfway, type SavedWeights, type Weights } from '../../nn/weights.ts';

/** A small fall is allowed, since the actor must be free to cross a constraint while its penalty catches up. */
const MAX_MERIT_FALL = 0.02;
const MAX_HALVINGS = 3;

/** Halves the actor's move since `last`, in place, while the merit has fallen too far. Returns the final check. */
export function limitMove<Layer extends string, Check extends { merit: number }>(
  actor: Weights<Layer>,
  check: (actor: Weights<Layer>) => Check,
  last?: { merit: number; actor: SavedWeights<Layer> },
): Check {
  let next = check(actor);
  for (let halvings = 0; last && next.merit < last.merit - MAX_MERIT_FALL && halvings < MAX_HALVINGS; halvings++) {
    moveHalfway(actor, last.actor);
    next = check(actor);
  }
  return next;
}
