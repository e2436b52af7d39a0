/**
 * The rates by which a challenger is judged. The challenger has exploited whatever its own response model got wrong, so
 * that model would flatter it. The judge takes from it only a direction, and measures on the later logs how much of that
 * correction is real (the calibration slope). It then adds what else the later logs show.
 */

import { randomNormal } from 'd3-random';
import { indices, mean, sum } from '../../base/numbers.ts';
import type { Random } from '../../base/random.ts';
import type { Effect, Observations } from '../mechanism/effects.ts';
import { CONSTANT, createFeatureEncoder, FIRST_FEATURE, SLOT } from '../mechanism/feature-table.ts';
import {
  collectObservations,
  countOutcomes,
  type LoggedAuction,
  MIN_EVIDENCE,
  mapOutcomes,
  type Outcome,
  type ResponseModel,
  updateResponseModel,
} from '../mechanism/response-model.ts';

export interface Judge {
  response: ResponseModel;
  /** Draws other rates that the logs cannot tell from these. */
  draw(random: Random): ResponseModel;
}

/** A correction that is wholly real has a slope of 1, and one that is noise has 0. The prior matters only for rare outcomes. */
const SLOPE_PRIOR = { mean: 0.75, deviation: 0.4 };
/** The prior standard deviation of the log errors, by each level of each feature, that no effect has caught. */
const UNSEEN_ERROR = 0.1;
const NEWTON_ITERATIONS = 8;
const MIN_DISPERSION = 1e-3;

/** Multiplies the effects by `slope`, apart from those of the slots, and the rate by `exp(level)`. */
const rescaleEffects = (effects: Effect[], slope: number, level: number): Effect[] => [
  ...effects.map(({ columns, weights }) => ({
    columns,
    weights: columns[0] === SLOT ? weights : weights.map((weight) => slope * weight),
  })),
  { columns: [CONSTANT, CONSTANT], weights: [level] },
];

/** A quasi-Poisson regression of the outcomes on the log of the correction, with a free level and a prior on the slope. */
function fitCalibration(plain: Observations, corrected: Observations) {
  const rows = plain.rows.filter((row) => plain.expected[row] > 0 && corrected.expected[row] > 0);
  const corrections = rows.map((row) => Math.log(corrected.expected[row] / plain.expected[row]));
  // Amounts are taken relative to their predictions, so that each sale has the same weight.
  const scales = rows.map((row) => (plain.kind === 'amount' ? plain.expected[row] : 1));
  const observed = rows.map((row, at) => plain.observed[row] / scales[at]);
  const priorPrecision = SLOPE_PRIOR.deviation ** -2;
  const fit = { slope: SLOPE_PRIOR.mean, level: 0, deviation: SLOPE_PRIOR.deviation, dispersion: 1 };
  for (let step = 0; step < NEWTON_ITERATIONS && sum(observed) > 0; step++) {
    const shares = rows.map((row, at) => (plain.expected[row] / scales[at]) * Math.exp(fit.slope * corrections[at]));
    const level = sum(observed) / sum(shares);
    const expected = shares.map((share) => level * share);
    const centre = sum(corrections, expected) / sum(expected);
    const residuals = observed.map((count, at) => count - expected[at]);
    if (plain.kind === 'amount') fit.dispersion = Math.max(MIN_DISPERSION, mean(residuals.map((error) => error ** 2)));
    const squares = corrections.map((correction) => (correction - centre) ** 2);
    const precision = sum(squares, expected) / fit.dispersion + priorPrecision;
    const gradient = sum(corrections, residuals) / fit.dispersion + priorPrecision * (SLOPE_PRIOR.mean - fit.slope);
    fit.slope += gradient / precision;
    fit.level = Math.log(level);
    fit.deviation = precision ** -0.5;
  }
  return fit;
}

/** `response` was fitted to the `earlier` logs. */
export function fitJudge(response: ResponseModel, earlier: LoggedAuction[], later: LoggedAuction[]): Judge {
  const withEffects = (build: (outcome: Outcome) => Effect[]): ResponseModel => ({
    ...response,
    effects: { ...response.effects, ...mapOutcomes(build) },
  });
  const uncorrected = withEffects((outcome) => rescaleEffects(response.effects[outcome], 0, 0));
  const plain = collectObservations(uncorrected, later);
  const corrected = collectObservations(response, later);
  const fits = mapOutcomes((outcome) => fitCalibration(plain[outcome], corrected[outcome]));
  const calibrated = withEffects((outcome) =>
    rescaleEffects(response.effects[outcome], fits[outcome].slope, fits[outcome].level),
  );
  const judged = updateResponseModel(calibrated, later, MIN_EVIDENCE);

  const { sizes } = createFeatureEncoder(response.features)([]);
  const events = mapOutcomes((outcome) => countOutcomes(earlier, outcome) + countOutcomes(later, outcome));
  return {
    response: judged,
    draw(random) {
      const normal = randomNormal.source(random)();
      return withEffects((outcome) => {
        const { deviation, dispersion } = fits[outcome];
        const slopeError = rescaleEffects(
          response.effects[outcome].filter(({ columns }) => columns[0] !== SLOT),
          deviation * normal(),
          0,
        );
        const unseen = indices(sizes.length - FIRST_FEATURE, FIRST_FEATURE).map((column): Effect => {
          const precision = UNSEEN_ERROR ** -2 + events[outcome] / sizes[column] / dispersion;
          return {
            columns: [column, CONSTANT],
            weights: indices(sizes[column]).map(() => normal() * precision ** -0.5),
          };
        });
        return [...judged.effects[outcome], ...slopeError, ...unseen];
      });
    },
  };
}
