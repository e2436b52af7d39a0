import { type LearnedModel, learned } from './deep-gsp.ts';
import { gsp, type Mechanism, ugsp } from './mechanism.ts';

export const DEFAULT_LAMBDAS = [1, 0.1, 0.1];

/** A mechanism as plain data, which can be kept in a file or sent to a worker. */
export type Choice = { model: LearnedModel; id?: string } | { squash: number } | { lambdas: number[] };

export function mechanismOf(choice: Choice): Mechanism {
  if ('model' in choice) return learned(choice.model, choice.id);
  return 'squash' in choice ? gsp(choice.squash) : ugsp(choice.lambdas);
}
