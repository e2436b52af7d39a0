/** Adjusts the few settings of a learned mechanism that lie outside its actor: the base score's tuning, and the strength. */
import { clamp } from 'es-toolkit';
import { type LearnedModel, NO_TUNING } from '../mechanism/deep-gsp.ts';
import type { Scenario } from './equilibrium.ts';
import type { Constraint } from './objective.ts';

type Adjustable = Pick<LearnedModel, 'tuning' | 'strength'>;

/** Sales and conversions move in units of the revenue that they go with, so that the same offsets suit any market. */
export function adjust<Model extends Adjustable>(model: Model, { benchmark }: Scenario, offsets: number[]): Model {
  const [conversionPower = 0, sales = 0, conversions = 0, reserve = 0, strength = 0] = offsets;
  const { rpm, gpm, cvr } = benchmark.metrics;
  const old = model.tuning ?? NO_TUNING;
  const tuning = {
    conversionPower: old.conversionPower + conversionPower,
    salesBoost: old.salesBoost + (gpm && (sales * rpm) / gpm),
    conversionBoost: old.conversionBoost + (cvr && (conversions * rpm) / cvr),
    reserve: old.reserve + reserve,
  };
  return { ...model, tuning, strength: clamp(model.strength + strength, 0, 1) };
}

/** The first retreat is this small, and each later one is twice the last. */
const FIRST_RETREAT = { boost: 0.025, strength: 0.96 };
const MAX_RETREATS = 6;
/** A late retreat towards GSP can give up far more than it must, so bisection narrows it to this much strength. */
const STRENGTH_PRECISION = 0.04;

/**
 * Makes a mechanism more cautious until it breaks no constraint, and returns every assessment, the given one first. Falling
 * sales or conversions are boosted. For any other constraint, the mechanism moves towards GSP.
 */
export function retreat<Assessment extends { model: LearnedModel; broken: Constraint[] }>(
  first: Assessment,
  scenario: Scenario,
  assess: (model: LearnedModel) => Assessment,
): Assessment[] {
  const assessments = [first];
  for (let retreats = 0; retreats < MAX_RETREATS && assessments[retreats].broken.length > 0; retreats++) {
    const { model, broken } = assessments[retreats];
    const size = 2 ** retreats;
    const boosts = (['gpm', 'cvr'] as const).map((metric) =>
      broken.includes(metric) ? size * FIRST_RETREAT.boost : 0,
    );
    const weaker = { ...model, strength: model.strength * FIRST_RETREAT.strength ** size };
    const canBoost = !broken.includes('tolerance') && boosts.some(Boolean);
    assessments.push(assess(canBoost ? adjust(model, scenario, [0, ...boosts]) : weaker));
  }
  let [failing = first, passing = first] = assessments.slice(-2);
  while (passing.broken.length === 0 && failing.model.strength - passing.model.strength > STRENGTH_PRECISION) {
    const middle = assess({ ...passing.model, strength: (failing.model.strength + passing.model.strength) / 2 });
    assessments.push(middle);
    if (middle.broken.length > 0) failing = middle;
    else passing = middle;
  }
  return assessments;
}
