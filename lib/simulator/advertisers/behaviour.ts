/**
 * One day of a simulated advertiser: it reads its results, and then tunes, pauses, shrinks or ends its units.
 * The order of the random draws decides the output for a seed, so changing it changes every simulated figure.
 */
import { sumBy } from 'es-toolkit';
import type { Action, Report } from '../../../schemas/generated.ts';
import { type Day, formatDay } from '../../base/day.ts';
import { canDeliver, measureSignals, updateAccount, updateStock } from './account.ts';
import { type Advertiser, launchTwin, launchUnit, MEDIAN_UNIT_SPEND } from './advertiser.ts';
import { CATEGORIES, type Conditions } from './environment.ts';
import { buildEpisode, type Cause } from './episodes.ts';
import { computeSatisfaction, drawIntent, type Results } from './intents.ts';
import { Sampler } from './sampler.ts';
import { type LogAction, makeOneChange, scaleBudget } from './tuning.ts';
import { computeCurrentRates, simulateDelivery, toCents, type Unit, updateAverages, updateShocks } from './unit.ts';

/** The day's conditions, and the lists that collect its records. */
export interface DayContext extends Conditions {
  seed: number;
  shuffleIntents: boolean;
  reports: Report[];
  actions: Action[];
}

/** A daily probability: `base` for a content advertiser, plus up to `dissatisfied` for one who is not. */
interface Hazard {
  base: number;
  dissatisfied: number;
}

/** How advertisers behave. Unless it says otherwise, a rate is a probability for each day. */
const BEHAVIOUR = {
  /** The advertiser decides to leave, and then ends each of its units at `endRateWhenLeaving`. */
  leave: { base: 0.001, dissatisfied: 0.03 },
  endRateWhenLeaving: 0.3,
  /** A staying advertiser ends a unit. That is `trialFactor` times as likely in the unit's first `trialDays`. */
  endUnit: { base: 0.002, dissatisfied: 0.13 },
  trialDays: 14,
  trialFactor: 1.5,
  /** The cumulative shares of ended units that are paused and that fade. The rest stop with no action logged. */
  endByPause: 0.3,
  endByPauseOrFade: 0.45,
  /** A fading unit stops at `stopRate` or at `minBudget`. Until then its budget is cut at `cutRate`, by `cutFactor`. */
  fading: { stopRate: 0.2, minBudget: 2, cutRate: 0.6, cutFactor: 0.45 },
  /** A unit runs on without a break, before and after the drift. */
  noBreakRate: 0.996,
  noBreakRateAfterDrift: 0.985,
  /** The advertiser cuts a unit's budget sharply. */
  cutBudget: { base: 0.002, dissatisfied: 0.05 },
  visitRateWhenLeaving: 0.05,
  /** The mean number of further changes in a visit, after the first. */
  extraChanges: 1.2,
  /** The advertiser replaces a unit with a copy of it. */
  swapRate: 0.003,
  /** The advertiser takes a unit's end date off, and lets it run on. */
  removeEndRate: 0.005,
  /** The shares of advertisers who launch a unit for a shopping event, and of those units that declare their end. */
  seasonalShare: 0.25,
  declaredEndShare: 0.6,
  /** The advertiser launches a unit, for each unit that it has fewer than it wants. */
  launchRate: 0.04,
  /** The rates of one unit, or of all the advertiser's units, jump. */
  unitShockRate: 0.035,
  accountShockRate: 0.015,
  /** The share of conversions that the first report lacks. */
  lateConversionShare: 0.2,
};

/** How a coupon works on those who respond to it. */
const COUPON = {
  maxEffect: 0.95,
  /** A coupon that is worth this many days of spend has half of the largest effect. */
  halfEffectDays: 0.25,
  /** From this effect on, an advertiser who was leaving stays. */
  winBackEffect: 0.4,
  /** The full effect raises the volume by this share. */
  volumeLift: 0.2,
  dailyRetention: 0.97,
};

/** The share of its possible impressions that a unit wins in ordinary times, if its budget allows. */
const USUAL_IMPRESSION_SHARE = 0.4;

export const MAX_RESTATEMENT_DAYS = 3;

const SECONDS_BETWEEN_ACTIONS = 7;

const pad = (value: number): string => String(Math.floor(value)).padStart(2, '0');

/** Returns the logger for one session of work on a unit. Its actions are a few seconds apart, from `hour` on. */
function startSession(today: DayContext, advertiser: Advertiser, unit: Unit, hour: number): LogAction {
  let second = Math.floor(hour * 3600);
  return (target, action, targetId, oldValue, newValue) => {
    second += SECONDS_BETWEEN_ACTIONS;
    today.actions.push({
      event_id: `${unit.id}-${today.day}-${second}`,
      time: `${today.date}T${pad(second / 3600)}:${pad((second / 60) % 60)}:${pad(second % 60)}Z`,
      unit_id: unit.id,
      advertiser_id: advertiser.id,
      target,
      target_id: targetId ?? null,
      action,
      old_value: oldValue ?? null,
      new_value: newValue ?? null,
    });
  };
}

/** A logistic curve from 0 to 1. It is at one half when results are a quarter worse than usual. */
const toDissatisfaction = (satisfaction: number): number => 1 / (1 + Math.exp(16 * (satisfaction + 0.3)));

const computeHazard = ({ base, dissatisfied }: Hazard, dissatisfaction: number): number =>
  base + dissatisfied * dissatisfaction;

/** Small advertisers are the likelier to churn before the drift, and large ones after it. */
function computeChurnFactor({ churnPropensity, spendPerUnit, couponEffect }: Advertiser, hasDrifted: boolean): number {
  return churnPropensity * (spendPerUnit / MEDIAN_UNIT_SPEND) ** (hasDrifted ? 0.3 : -0.2) * (1 - couponEffect);
}

/** Makes the advertiser's decisions about a running unit, and returns the share of the day's traffic that it gets. */
function manageUnit(today: DayContext, advertiser: Advertiser, unit: Unit, sampler: Sampler): number {
  const hour = 7 + 15 * sampler.uniform();
  const log = startSession(today, advertiser, unit, hour);
  const outcomeDraw = sampler.uniform();
  const mannerDraw = sampler.uniform();
  const record = (cause: Cause, until?: Day): void => {
    advertiser.episodes.push(buildEpisode(cause, unit.id, today.day, until));
  };
  const pause = (state: Unit['state']): number => {
    unit.state = state;
    log('unit', 'pause');
    // The exponent puts more of the traffic late in the day.
    return (hour / 24) ** 1.3;
  };
  if (unit.state === 'fading') {
    const { stopRate, minBudget, cutRate, cutFactor } = BEHAVIOUR.fading;
    if (unit.budget <= minBudget || outcomeDraw < stopRate) unit.state = 'gone';
    else if (mannerDraw < cutRate) scaleBudget(unit, cutFactor, log);
    return unit.state === 'gone' ? 0 : 1;
  }

  const dissatisfaction = toDissatisfaction(unit.satisfaction);
  const trialFactor = today.day - unit.startDay < BEHAVIOUR.trialDays ? BEHAVIOUR.trialFactor : 1;
  const endRate = advertiser.isLeaving
    ? BEHAVIOUR.endRateWhenLeaving
    : computeHazard(BEHAVIOUR.endUnit, dissatisfaction) *
      trialFactor *
      computeChurnFactor(advertiser, today.hasDrifted);
  if (outcomeDraw < endRate) {
    if (!advertiser.isLeaving) record('gave_up');
    if (mannerDraw < BEHAVIOUR.endByPause) return pause('gone');
    unit.state = mannerDraw < BEHAVIOUR.endByPauseOrFade ? 'fading' : 'gone';
    return unit.state === 'gone' ? 0 : 1;
  }
  if (outcomeDraw < endRate + BEHAVIOUR.swapRate && !advertiser.isLeaving) {
    record('swapped');
    launchTwin(advertiser, unit, today.day, (twin) => startSession(today, advertiser, twin, 0));
    pause('gone');
    return 0;
  }
  if (outcomeDraw > (today.hasDrifted ? BEHAVIOUR.noBreakRateAfterDrift : BEHAVIOUR.noBreakRate)) {
    unit.resumesOn = today.day + sampler.integer(2, 9);
    record('break', unit.resumesOn);
    return pause('resting');
  }
  if (sampler.chance(computeHazard(BEHAVIOUR.cutBudget, dissatisfaction) * (1 - advertiser.couponEffect))) {
    record('budget_cut');
    scaleBudget(unit, 0.3 + 0.4 * sampler.uniform(), log);
  }
  if (sampler.chance(BEHAVIOUR.removeEndRate) && !unit.isSeasonal) unit.plannedEnd = null;
  // Tuning peaks at middling dissatisfaction: worried advertisers tune more, until they stop caring.
  const visitRate = advertiser.visitRate * (1 + 2 * dissatisfaction * (1 - dissatisfaction));
  if (sampler.chance(advertiser.isLeaving ? BEHAVIOUR.visitRateWhenLeaving : visitRate)) {
    const changes = 1 + sampler.poisson(BEHAVIOUR.extraChanges);
    for (let change = 0; change < changes; change++) makeOneChange(unit, advertiser.intent, sampler, log);
  }
  return 1;
}

/** Empty text says that a declared end was taken off. */
function formatEndDate({ plannedEnd, isEndDeclared }: Unit): string | null {
  if (!isEndDeclared) return null;
  return plannedEnd === null ? '' : formatDay(plannedEnd);
}

const formatEndOfDay = ({ date }: DayContext): string => `${date}T23:59:59Z`;

/** The first report lacks the conversions that arrive late. A restatement brings them one to three days later. */
function emitReport(
  today: DayContext,
  advertiser: Advertiser,
  unit: Unit,
  results: Results,
  signals: Report['signals'],
  sampler: Sampler,
): void {
  const revenue = results.revenue * unit.orderValue;
  const organicSales = unit.organicSales * Math.exp(advertiser.shocks.cvr) * sampler.logNormal(0.25);
  const buildReport = (conversions: number): Report => {
    const knownRevenue = conversions && (revenue * conversions) / results.conversions;
    return {
      date: today.date,
      unit_id: unit.id,
      advertiser_id: advertiser.id,
      category: CATEGORIES[advertiser.category].name,
      cost: results.cost,
      impressions: results.impressions,
      clicks: results.clicks,
      conversions,
      revenue: toCents(knownRevenue),
      carts: results.carts,
      favorites: results.favorites,
      gmv: toCents(knownRevenue + organicSales),
      reported_at: formatEndOfDay(today),
      end_date: formatEndDate(unit),
      unit_name: unit.name,
      advertiser_name: advertiser.name,
      owner: advertiser.owner,
      signals,
    };
  };
  const late = Math.min(results.conversions, sampler.poisson(BEHAVIOUR.lateConversionShare * results.conversions));
  today.reports.push(buildReport(results.conversions - late));
  if (late > 0) {
    unit.restatements.push({
      due: today.day + sampler.integer(1, MAX_RESTATEMENT_DAYS),
      report: buildReport(results.conversions),
    });
  }
}

function emitDueRestatements(today: DayContext, unit: Unit): void {
  for (const { due, report } of unit.restatements) {
    if (due === today.day) today.reports.push({ ...report, reported_at: formatEndOfDay(today) });
  }
  unit.restatements = unit.restatements.filter(({ due }) => due > today.day);
}

function simulateUnitDay(today: DayContext, advertiser: Advertiser, unit: Unit): void {
  const keys = [today.seed, advertiser.number, today.day, unit.number];
  const sampler = new Sampler(...keys);
  updateShocks(unit.shocks, sampler, BEHAVIOUR.unitShockRate);
  if (unit.state !== 'gone' && unit.plannedEnd !== null && today.day > unit.plannedEnd) {
    unit.state = 'gone';
    advertiser.episodes.push(buildEpisode(unit.isSeasonal ? 'season_end' : 'planned_end', unit.id, today.day));
  }
  if (unit.state === 'resting' && today.day >= unit.resumesOn) {
    unit.state = advertiser.isLeaving ? 'gone' : 'running';
    if (!advertiser.isLeaving) startSession(today, advertiser, unit, 1)('unit', 'resume');
  }
  if (unit.state === 'gone' || unit.state === 'resting') return;
  updateStock(advertiser, unit, today.day, sampler);
  if (!canDeliver(advertiser, unit, today.day)) return;

  // Decisions have a sampler of their own, so that they do not shift the draws for the unit's results.
  const dayShare = unit.startDay === today.day ? 1 : manageUnit(today, advertiser, unit, new Sampler(...keys, 1));
  const rates = computeCurrentRates(unit, advertiser.shocks);
  rates.volume *= today.traffic[advertiser.category] * (1 + COUPON.volumeLift * advertiser.couponEffect);
  rates.cpc *= today.prices[advertiser.category];
  const possibleImpressions = (unit.baseRates.volume * today.traffic[advertiser.category]) / USUAL_IMPRESSION_SHARE;
  // Budgets follow the season, as under a retail network's budget rules, so all of a unit's day scales with it.
  const season = today.seasonalTraffic[advertiser.category];
  const scale = season * advertiser.wallet.share;
  rates.volume *= scale;
  rates.cpc *= today.seasonalPrices;
  const results = simulateDelivery(unit.budget * scale * today.seasonalPrices, rates, dayShare, sampler);
  if (advertiser.cap) advertiser.cap.left -= results.cost;
  if (results.impressions > 0) {
    const wonShare = results.impressions / (possibleImpressions * season);
    emitReport(
      today,
      advertiser,
      unit,
      results,
      measureSignals(advertiser, unit, today.day, wonShare, sampler),
      sampler,
    );
  }
  if (dayShare < 1) return;
  updateAverages(unit, results, scale, today.seasonalPrices);
  const { intent } = advertiser;
  // After the drift they keep their habits, but judge their results by another goal's indicators.
  const judgedBy = today.hasDrifted ? [...intent.slice(2), ...intent.slice(0, 2)] : intent;
  unit.satisfaction = computeSatisfaction(judgedBy, unit.recent, unit.usual);
}

/** The mean satisfaction over an account's units, weighted by their usual spend. */
function computeOverallSatisfaction(units: Unit[]): number {
  const spend = sumBy(units, (unit) => unit.usual.cost);
  return spend && sumBy(units, (unit) => unit.satisfaction * unit.usual.cost) / spend;
}

/** An established advertiser was there before the first day, so it starts with more units, and they have some age. */
export function simulateAdvertiserDay(today: DayContext, advertiser: Advertiser, isEstablished: boolean): void {
  const sampler = new Sampler(today.seed, advertiser.number, today.day);
  updateShocks(advertiser.shocks, sampler, BEHAVIOUR.accountShockRate);
  const leaveDraw = sampler.uniform();
  const seasonalDraw = sampler.uniform();
  const launchDraw = sampler.uniform();
  if (today.shuffleIntents) advertiser.intent = drawIntent(sampler);
  const activeUnits = advertiser.units.filter((unit) => unit.state !== 'gone');
  const dissatisfaction = toDissatisfaction(computeOverallSatisfaction(activeUnits));

  const leaveRate = computeHazard(BEHAVIOUR.leave, dissatisfaction) * computeChurnFactor(advertiser, today.hasDrifted);
  if (leaveDraw < leaveRate && !advertiser.isLeaving) {
    advertiser.isLeaving = true;
    advertiser.episodes.push(buildEpisode('left', null, today.day));
  }

  const missingUnits = Math.max(0.1, advertiser.targetUnits - activeUnits.length);
  const launchRate = BEHAVIOUR.launchRate * missingUnits * (1 - dissatisfaction);
  let launches = !advertiser.isLeaving && launchDraw < launchRate ? 1 : 0;
  if (advertiser.unitsLaunched === 0) launches = Math.ceil(advertiser.targetUnits * (isEstablished ? 0.65 : 0.4));
  const launch = (age: number): Unit =>
    launchUnit(advertiser, today.day, age, sampler, (unit) => startSession(today, advertiser, unit, 0));
  for (let left = launches; left > 0; left--) launch(isEstablished ? sampler.integer(1, 120) : 0);
  if (today.comingEvent && seasonalDraw < BEHAVIOUR.seasonalShare && !advertiser.isLeaving) {
    const unit = launch(0);
    unit.isSeasonal = true;
    unit.plannedEnd = today.comingEvent.last;
    unit.isEndDeclared = sampler.chance(BEHAVIOUR.declaredEndShare);
  }
  updateAccount(advertiser, today.day, dissatisfaction, new Sampler(today.seed, advertiser.number, today.day, 0, 2));

  // A twin that is launched during this loop joins it, and so runs from its first day.
  for (const unit of advertiser.units) {
    simulateUnitDay(today, advertiser, unit);
    emitDueRestatements(today, unit);
  }
  advertiser.units = advertiser.units.filter((unit) => unit.state !== 'gone' || unit.restatements.length > 0);
  advertiser.couponEffect *= COUPON.dailyRetention;
}

/** Only some advertisers respond, and the effect saturates as the coupon grows relative to their spend. */
export function receiveCoupon(advertiser: Advertiser, amount: number, day: Day): void {
  if (!advertiser.respondsToCoupons) return;
  const dailySpend = sumBy(advertiser.units, (unit) => unit.usual.cost) * advertiser.wallet.share;
  const effect = (COUPON.maxEffect * amount) / (amount + COUPON.halfEffectDays * dailySpend);
  advertiser.couponEffect = Math.max(advertiser.couponEffect, effect);
  if (advertiser.couponEffect < COUPON.winBackEffect) return;
  advertiser.isLeaving = false;
  advertiser.wallet.target = Math.max(advertiser.wallet.target, advertiser.wallet.share);
  for (const episode of advertiser.episodes) if (episode.cause === 'left') episode.until ??= formatDay(day);
  for (const unit of advertiser.units) if (unit.state === 'fading') unit.state = 'running';
}
