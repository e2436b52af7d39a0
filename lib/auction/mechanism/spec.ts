/** A mechanism described as plain data, which can be kept in a file or sent to a worker. */
import { deepGsp, type LearnedModel } from './deep-gsp.ts';
import { gsp, type Mechanism, ugsp } from './mechanism.ts';

export const DEFAULT_LAMBDAS = [1, 0.1, 0.1];

export type MechanismSpec = { model: LearnedModel; id?: string } | { squash: number } | { lambdas: number[] };

export function createMechanism(spec: MechanismSpec): Mechanism {
  if ('model' in spec) return deepGsp(spec.model, spec.id);
  return 'squash' in spec ? gsp(spec.squash) : ugsp(spec.lambdas);
}
