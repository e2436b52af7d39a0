/** A unit's risk and satisfaction, had some indicators been different over its window (DSPN, section 5.5). */
import { UserError } from '../../base/errors.ts';
import { DAY_WIDTH } from '../features/encode.ts';
import { INDICATORS, type Indicator, MEASURES } from '../features/indicators.ts';
import type { ChurnModel } from '../model/model.ts';
import { type Prediction, predictions } from '../model/predict.ts';
import { REPORT } from '../windows/history.ts';
import { knownRows } from '../windows/timeline.ts';
import type { Window } from '../windows/windows.ts';

/** A factor on an indicator, or its usual level. Each changes alone, except for a factor on cost. */
export type Supposition = Partial<Record<Indicator, number | 'usual'>>;

/** Spend is what the model predicts from, so it cannot change alone: all results move with it, at the same rates. */
function scaled(window: Window, factor: number, days: number): Window {
  const units = window.units.map((unit) => {
    const reports = unit.reports.slice();
    for (const row of knownRows(unit, window.timeline, days)) {
      for (const measure of MEASURES) reports[row + REPORT[measure]] *= factor;
    }
    return { ...unit, reports };
  });
  return { ...window, units, cost: window.cost * factor };
}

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
  const { cost } = supposition;
  const supposed = typeof cost === 'number' ? scaled(window, cost, model.settings.window) : window;
  const alone = changes.filter(([indicator, change]) => indicator !== 'cost' || change === 'usual');
  const [prediction] = predictions(model, [supposed], {
    alter: ({ days, dayWeights }) => {
      dayWeights.forEach((weight, day) => {
        for (const [indicator, change] of weight > 0 ? alone : []) {
          const cell = day * DAY_WIDTH + INDICATORS.indexOf(indicator);
          days[cell] = change === 'usual' ? 0 : days[cell] + Math.log(change);
        }
      });
    },
  });
  return prediction;
}
