/** Why a unit scores as it does, in plain words and its own numbers. */

import { count, plural } from '../../base/format.ts';
import { rounded, sum, zeros } from '../../base/numbers.ts';
import { FADE } from '../features/encode.ts';
import {
  DEFINITIONS,
  INDICATORS,
  type Indicator,
  indicatorValue,
  MEASURES,
  type Results,
  WORDS,
} from '../features/indicators.ts';
import type { ChurnModel } from '../model/model.ts';
import type { Prediction } from '../model/predict.ts';
import type { Window } from '../windows/windows.ts';
import { COST, isWorse } from './attribution.ts';

/** An indicator that adds less than this to the risk's logit is no reason. */
const LEAST_HARM = 0.05;
const MOST_REASONS = 3;
/** An advertiser is called sensitive to what it weighs this much more than the market does. */
const SENSITIVE = 1.25;

/** To three significant digits, or whole. */
const figure = (value: number): string =>
  value >= 1000 ? count(value) : String(value && rounded(value, 2 - Math.floor(Math.log10(Math.abs(value)))));

function change(indicator: Indicator, now: number, usual: number): string {
  const shown = (value: number): string => (/ctr|cvr|rate/.test(indicator) ? `${figure(100 * value)}%` : figure(value));
  const percent = Math.round(100 * Math.abs(now / usual - 1));
  return `${WORDS[indicator][0]} ${now > usual ? 'up' : 'down'} ${percent}% on its usual (${shown(now)} against ${shown(usual)})`;
}

/** Each measure on the window's days with spend, weighed as the network weighs them. */
function lately({ costs, days }: Results): number[] {
  const sums = zeros(MEASURES.length);
  let total = 0;
  for (let ago = 0, weight = 1; ago < days.length / MEASURES.length; ago++) {
    if (!(costs[ago] > 0)) continue;
    for (let measure = 0; measure < sums.length; measure++) sums[measure] += weight * days[ago * sums.length + measure];
    total += weight;
    weight *= FADE;
  }
  return sums.map((weighted) => weighted / total);
}

/** Higher spend is bad news only to an advertiser known to mind. */
function performance(
  { blames, weights, facts: { results } }: Prediction,
  { intent, meanIntent }: ChurnModel,
): string[] {
  const mindsCost = intent.found && weights[COST] < 0;
  const named = blames
    .filter((blame) => blame.harm > LEAST_HARM && (isWorse(blame) || (mindsCost && blame.column === COST)))
    .sort((a, b) => b.harm - a.harm)
    .slice(0, 2);
  const recent = named.length > 0 ? lately(results) : [];
  const sentences = named.map(({ column, departure }) => {
    const indicator = INDICATORS[column];
    const [now, usual] = [indicatorValue(column, recent), indicatorValue(column, results.usual)];
    const isWeighty = weights[column] / meanIntent[column] >= SENSITIVE;
    const aim =
      intent.found && isWeighty && indicator !== 'cost'
        ? `; this advertiser is sensitive to ${WORDS[indicator][1]}`
        : '';
    if (now === 0 && departure > 0)
      return `no ${DEFINITIONS[indicator][1]} lately, so its ${WORDS[indicator][0]} is up${aim}`;
    return (now / usual - 1) * Math.sign(departure) >= 0.02 ? change(indicator, now, usual) + aim : '';
  });
  // One odd day can make the plain figure contradict the network. A lesser cause must not then pass for the main one.
  return sentences[0] ? sentences.filter(Boolean) : [];
}

/** What has already happened to the unit comes first, then what its results did, then what makes it fragile. */
export function reasonsFor(window: Window, prediction: Prediction, model: ChurnModel): string[] {
  const { settings } = model;
  const { results, replayed, account } = prediction.facts;
  const reasons: string[] = [];
  if (window.ending) reasons.push('it has a planned end, which is not churn');
  if (replayed.pausedNow === 1) reasons.push('paused by its advertiser');
  if (!window.stillSpending) reasons.push(`no spend for ${plural(window.idleDays, 'day')}`);
  reasons.push(...performance(prediction, model));

  const budget = Math.exp(sum(replayed.budgetChanges));
  if (budget < 0.8) reasons.push(`budget cut by ${Math.round(100 * (1 - budget))}% in ${settings.window} days`);
  const [latest, usual] = [results.costs[window.idleDays], results.usual[COST]];
  if (latest < 0.6 * usual && !reasons.some((reason) => reason.startsWith('spend down')))
    reasons.push(`spent ${figure(latest)} on its last day with spend, against a usual ${figure(usual)}`);
  const activeDays = results.costs.slice(0, settings.window).filter((cost) => cost > 0).length;
  if (activeDays <= settings.window / 2)
    reasons.push(`spent on only ${activeDays} of the last ${settings.window} days`);
  if (window.cost < 3 * settings.epsilon) {
    reasons.push(
      `spent only ${figure(window.cost)} in ${settings.window} days, and ${settings.epsilon} counts as none`,
    );
  }
  const [spendersNow, spendersBefore] = [account.spenders[window.idleDays], account.spenders[window.idleDays + 7]];
  if (spendersNow <= spendersBefore / 2) {
    reasons.push(
      `its advertiser has ${plural(spendersNow, 'unit')} spending, down from ${spendersBefore} a week before`,
    );
  }
  if (reasons.length === 0 && settings.task !== 'churn')
    reasons.push(`spending ${figure(window.cost / settings.window)} a day`);
  if (reasons.length === 0) {
    const share = Math.round((100 * prediction.spendAtRisk * settings.window) / (window.cost * settings.horizon));
    reasons.push(`no warning sign; units like it lose about ${share}% of their spend to ordinary swings`);
  }
  return reasons.slice(0, MOST_REASONS);
}
