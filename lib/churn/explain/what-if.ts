/** Predicts a unit's risk and satisfaction, had some indicators been different over its window (DSPN, section 5.5). */
import { UserError } from '../../base/errors.ts';
import type { FeatureBatch } from '../features/batch.ts';
import { DAY_WIDTH } from '../features/days.ts';
import { INDICATORS, type Indicator, MEASURES } from '../features/indicators.ts';
import type { ChurnModel } from '../model/model.ts';
import { type Prediction, predictWindows } from '../model/predict.ts';
import { REPORT } from '../windows/history.ts';
import { knownRows } from '../windows/timeline.ts';
import type { Window } from '../windows/windows.ts';

/** An indicator is multiplied by a factor, or set to its usual value. */
type Change = number | 'usual';
export type WhatIfChanges = Partial<Record<Indicator, Change>>;

const MIN_FACTOR = 0.05;
const MAX_FACTOR = 20;

function checkChanges(model: ChurnModel, changes: Array<[Indicator, Change]>): void {
  if (model.settings.form === 'paper') {
    throw new UserError(
      'conflict',
      "The paper's form scales each indicator by its own highest value, so it cannot say what a factor would do.",
    );
  }
  for (const [indicator, change] of changes) {
    if (!model.indicators.includes(indicator)) {
      const known = model.indicators.join(', ');
      throw new UserError('invalid', `"${indicator}" is not among this data's indicators: ${known}.`);
    }
    if (change !== 'usual' && !(change >= MIN_FACTOR && change <= MAX_FACTOR)) {
      const range = `from ${MIN_FACTOR} to ${MAX_FACTOR}`;
      throw new UserError('invalid', `${indicator}: ${change} is neither "usual" nor a factor ${range}.`);
    }
  }
}

/** Most features are made from spend, so it cannot change alone. Every measure moves with it, which keeps the rates. */
function scaleSpend(window: Window, factor: number, windowDays: number): Window {
  const units = window.units.map((unit) => {
    const reports = unit.reports.slice();
    for (const row of knownRows(unit, window.timeline, windowDays)) {
      for (const measure of MEASURES) reports[row + REPORT[measure]] *= factor;
    }
    return { ...unit, reports };
  });
  return { ...window, units, cost: window.cost * factor };
}

/** Changes each indicator on the days with spend. Its feature is a log over the usual value, so 0 means usual. */
function changeIndicators({ days, dayWeights }: FeatureBatch, changes: Array<[Indicator, Change]>): void {
  for (const [indicator, change] of changes) {
    dayWeights.forEach((weight, day) => {
      const cell = day * DAY_WIDTH + INDICATORS.indexOf(indicator);
      if (weight > 0) days[cell] = change === 'usual' ? 0 : days[cell] + Math.log(change);
    });
  }
}

/** Each indicator changes alone, except that a factor on `cost` scales all of the window's measures. */
export function whatIf(model: ChurnModel, window: Window, changes: WhatIfChanges): Prediction {
  const entries = Object.entries(changes) as Array<[Indicator, Change]>;
  checkChanges(model, entries);
  const scaled = typeof changes.cost === 'number' ? scaleSpend(window, changes.cost, model.settings.window) : window;
  const others = entries.filter(([indicator, change]) => indicator !== 'cost' || change === 'usual');
  const [prediction] = predictWindows(model, [scaled], { alter: (batch) => changeIndicators(batch, others) });
  return prediction;
}
