/** Why a unit scores as it does, in plain words and its own numbers. */

import type { Facts } from './features.ts';
import { INDICATORS, type Indicator, indicatorValue, MEASURES, type Results } from './indicators.ts';
import type { ChurnSettings } from './settings.ts';
import type { Window } from './windows.ts';

/** Each indicator's name, and what an advertiser who weighs it is after. */
export const WORDS: Record<Indicator, [name: string, aim: string]> = {
  impressions: ['impressions', 'reach'],
  clicks: ['clicks', 'traffic'],
  cost: ['spend', 'spend'],
  conversions: ['conversions', 'sales'],
  revenue: ['revenue', 'sales'],
  carts: ['add-to-carts', 'interest'],
  favorites: ['favorites', 'interest'],
  ctr: ['click rate', 'traffic'],
  cvr: ['conversion rate', 'return'],
  cpc: ['cost per click', 'price'],
  cpm: ['cost per thousand impressions', 'price'],
  cpa: ['cost per conversion', 'return'],
  roi: ['return on spend', 'return'],
  cart_rate: ['add-to-cart rate', 'interest'],
  favorite_rate: ['favorite rate', 'interest'],
};

/** "Lately" is this many of the last days with spend. */
const LATELY = 5;
const MOST_REASONS = 3;

const figure = (value: number): string => String(value >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

function change(indicator: Indicator, now: number, usual: number): string {
  const shown = (value: number): string => (/ctr|cvr|rate/.test(indicator) ? `${figure(100 * value)}%` : figure(value));
  const percent = Math.round(100 * Math.abs(now / usual - 1));
  return `${WORDS[indicator][0]} ${now > usual ? 'up' : 'down'} ${percent}% on its usual (${shown(now)} against ${shown(usual)})`;
}

function lately({ costs, days }: Results): number[] {
  const spent = costs
    .slice(0, days.length / MEASURES.length)
    .flatMap((cost, ago) => (cost > 0 ? [ago] : []))
    .slice(0, LATELY);
  return MEASURES.map(
    (_, measure) => spent.reduce((sum, ago) => sum + days[ago * MEASURES.length + measure], 0) / spent.length,
  );
}

/** `harms` is how much each indicator's departure from the usual adds to the risk, as a logit. */
function performance(results: Results, harms: number[], departures: number[], intentFound: boolean): string[] {
  const worst = harms
    .map((_, column) => column)
    .filter((column) => harms[column] > 0.05)
    .sort((a, b) => harms[b] - harms[a]);
  const recent = worst.length > 0 ? lately(results) : [];
  return worst.slice(0, 2).flatMap((column) => {
    const indicator = INDICATORS[column];
    const [now, usual] = [indicatorValue(column, recent), indicatorValue(column, results.usual)];
    if (now === 0 && departures[column] > 0)
      return [`no ${indicator === 'cpa' ? 'conversions' : 'results'} lately, for ${figure(recent[2])} a day`];
    if (!((now / usual - 1) * Math.sign(departures[column]) >= 0.05)) return [];
    return [
      change(indicator, now, usual) + (intentFound ? `; this advertiser is sensitive to ${WORDS[indicator][1]}` : ''),
    ];
  });
}

/** What has already happened to the unit comes first, then what its results did, then what makes it fragile. */
export function reasonsFor(
  window: Window,
  facts: Facts,
  harms: number[],
  departures: number[],
  intentFound: boolean,
  settings: ChurnSettings,
): string[] {
  const { results, replayed, account } = facts;
  const reasons: string[] = [];
  if (window.ending) reasons.push('its planned end is near, which is not churn');
  if (replayed.pausedNow === 1) reasons.push('paused by its advertiser');
  if (!window.stillSpending) reasons.push(`no spend for ${plural(window.idleDays, 'day')}`);
  reasons.push(...performance(results, harms, departures, intentFound));

  const budget = Math.exp(replayed.budgetChanges.reduce((sum, step) => sum + step));
  if (budget < 0.8) reasons.push(`budget cut by ${Math.round(100 * (1 - budget))}% in ${settings.window} days`);
  const [latest, usual] = [results.costs[window.idleDays], results.usual[MEASURES.indexOf('cost')]];
  if (latest < 0.6 * usual)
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
  if (reasons.length === 0) reasons.push(`no warning sign: spending ${figure(window.cost / settings.window)} a day`);
  return reasons.slice(0, MOST_REASONS);
}
