/** A mechanism described as plain data, which can be kept in a file or sent to a worker. */
import { checkFormatVersion } from '../../base/stored-formats.ts';
import { deepGsp, type LearnedMechanism, type LearnedModel } from './deep-gsp.ts';
import { gsp, type Mechanism, ugsp } from './mechanism.ts';

export const DEFAULT_LAMBDAS = [1, 0.1, 0.1];

export type Formula = { squash: number } | { lambdas: number[] };

/** GSP or uGSP with the settings that training found best, as the JSON that is stored and exported. */
export interface TunedModel {
  format: number;
  formula: Formula;
  /** The lowest price of a click, and the lowest score that wins. */
  reserve: { price: number; score: number };
}

/** Either kind can be the champion. */
export type MechanismModel = LearnedModel | TunedModel;

export type MechanismSpec = { model: MechanismModel; id?: string } | Formula;

export const usesIntents = (model: MechanismModel): boolean =>
  'response' in model && model.response.features.some(({ from }) => from === 'intent');

function withReserves({ format, formula, reserve }: TunedModel, id?: string): Mechanism {
  checkFormatVersion('mechanism', format);
  const { name, score } = createMechanism(formula);
  return {
    name,
    model: id,
    score(request) {
      const { slopes, intercepts } = score(request);
      for (let index = 0; index < intercepts.length; index++) intercepts[index] -= reserve.score;
      return { slopes, intercepts, reserve: reserve.price };
    },
  };
}

/** Only a learned mechanism explores. The others ignore the seed. */
export function createMechanism(spec: MechanismSpec): LearnedMechanism {
  if (!('model' in spec)) return 'squash' in spec ? gsp(spec.squash) : ugsp(spec.lambdas);
  return 'formula' in spec.model ? withReserves(spec.model, spec.id) : deepGsp(spec.model, spec.id);
}
