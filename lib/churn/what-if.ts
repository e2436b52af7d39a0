/** A unit's risk and satisfaction, had some indicators been different over its window (DSPN, section 5.5). */
import { UserError } from '../errors.ts';
import { DAY_WIDTH } from './features.ts';
import { INDICATORS, type Indicator } from './indicators.ts';
import type { ChurnModel } from './model.ts';
import { type Prediction, predictions } from './predict.ts';
import type { Window } from './windows.ts';

/** A factor on an indicator, or its usual level. Each changes alone: the other indicators stay as they were. */
export type Supposition = Partial<Record<Indicator, number | 'usual'>>;

export function whatIf(model: ChurnModel, window: Window, supposition: Supposition): Prediction {
  if (model.settings.form === 'paper') {
    throw new UserError(
      'conflict',
      "The paper's form scales each indicator by its own highest value, so it cannot say what a factor would do.",
    );
  }
  const changes = Object.entries(supposition) as Array<[Indicator, number | 'usual']>;
  for (const [indicator, change] of changes) {
    if (!model.indicators.includes(indicator)) {
      throw new UserError(
        'invalid',
        `"${indicator}" is not among this data's indicators: ${model.indicators.join(', ')}.`,
      );
    }
    if (change !== 'usual' && !(change >= 0.05 && change <= 20)) {
      throw new UserError('invalid', `${indicator}: ${change} is neither "usual" nor a factor from 0.05 to 20.`);
    }
  }
  const [prediction] = predictions(model, [window], {
    alter: ({ days, dayWeights }) => {
      dayWeights.forEach((weight, day) => {
        for (const [indicator, change] of weight > 0 ? changes : []) {
          const cell = day * DAY_WIDTH + INDICATORS.indexOf(indicator);
          days[cell] = change === 'usual' ? 0 : days[cell] + Math.log(change);
        }
      });
    },
  });
  return prediction;
}
