/** Puts a call's reasons into the sentences that people read. */
import { type Day, formatDay } from '../../base/day.ts';
import { formatCount, formatDecimal, formatPercent, pluralize } from '../../base/format.ts';
import { INDICATOR_LABELS } from '../../churn/features/indicators.ts';
import type { CallReason, Change, UnitReason } from './reason.ts';

const MONTHS = ['Jan', 'Feb', 'Mar', 'Apr', 'May', 'Jun', 'Jul', 'Aug', 'Sep', 'Oct', 'Nov', 'Dec'];
/** A smaller move of the market is not worth mentioning. */
const MIN_MARKET_MOVE = 0.1;

function formatShortDay(day: Day): string {
  const [, month, date] = formatDay(day).split('-').map(Number);
  return `${date} ${MONTHS[month - 1]}`;
}

/** Keeps only the digits that someone would say aloud. */
export const formatAmount = (value: number): string =>
  Math.abs(value) >= 100 ? formatCount(value) : String(Number(value.toPrecision(2)));

const describeMove = (ratio: number): string => `${ratio > 1 ? 'up' : 'down'} ${formatPercent(Math.abs(ratio - 1))}`;

function describeChange({ since, usual, recent }: Change, format = formatAmount): string {
  return `${describeMove(recent / usual)} since ${formatShortDay(since)}, from ${format(usual)} to ${format(recent)}`;
}

/** The market is mentioned only where it explains part of the change. */
function describeMarket({ market, usual, recent }: Change & { market: number }): string {
  const isSameWay = (market - 1) * Math.sign(recent - usual) >= MIN_MARKET_MOVE;
  return isSameWay ? ` (the market is ${describeMove(market)})` : '';
}

function describeUnit(reason: UnitReason, name: string): string {
  const { since, usual, recent, share, paused, endDay, removedEndDay } = reason;
  let state = `is down from ${formatAmount(usual)} to ${formatAmount(recent)} a day`;
  if (paused) state = 'was paused';
  else if (recent <= 0) state = `has spent nothing since ${formatShortDay(since)}`;
  let plan = '';
  if (endDay !== undefined) plan = `, though it is planned to run until ${formatShortDay(endDay)}`;
  else if (removedEndDay !== undefined)
    plan = `, though its end date of ${formatShortDay(removedEndDay)} was taken off`;
  return `${name} ${state}${plan}${share === undefined ? '' : ` (${formatPercent(share)} of the drop)`}`;
}

const ALL_UNITS_STATES = { down: 'are down alike', dark: 'stopped together', paused: 'were paused' };

const describeAll = (units: number, noun: string): string => (units === 2 ? `Both ${noun}s` : `All ${units} ${noun}s`);

function describeReason(reason: CallReason, nameUnit: (id: string) => string): string {
  switch (reason.kind) {
    case 'spend-down':
      return reason.recent > 0
        ? `Spend is ${describeChange(reason)} a day${describeMarket(reason)}${reason.pattern === 'bleeding' ? ', and has fallen week after week' : ''}`
        : `No spend since ${formatShortDay(reason.since)}, after ${formatAmount(reason.usual)} a day`;
    case 'surge':
      return `Spend has jumped from ${formatAmount(reason.usual)} to ${formatAmount(reason.recent)} a day since ${formatShortDay(reason.since)}, which may not last`;
    case 'spike':
      return `Spent ${formatAmount(reason.cost)} on ${formatShortDay(reason.day)} alone, against a usual ${formatAmount(reason.usual)}`;
    case 'new':
      return `Started only on ${formatShortDay(reason.since)}, at ${formatAmount(reason.recent)} a day, and may not keep it up`;
    case 'back':
      return `Came back on ${formatShortDay(reason.since)} after a break, at ${formatAmount(reason.recent)} a day, and may not stay`;
    case 'on-and-off':
      return `Spends in bursts, on ${reason.activeDays} of the last ${reason.days} days`;
    case 'weeks':
      return `Spend by week has been ${reason.costs.map(formatAmount).join(', then ')}`;
    case 'unit':
      return describeUnit(reason, nameUnit(reason.unit));
    case 'all-units':
      return `${describeAll(reason.units, 'unit')} ${ALL_UNITS_STATES[reason.state]}`;
    case 'paused':
      return `${nameUnit(reason.unit)} has just been paused, after ${formatAmount(reason.usual)} a day`;
    case 'share-taken':
      return `Its changes to ${pluralize(reason.units, 'unit')} take away ${formatPercent(reason.share)} of its spend`;
    case 'payment-failed':
      return `A payment has failed (${reason.signal}, since ${formatShortDay(reason.since)})`;
    case 'stopped-together':
      return `${describeAll(reason.units, 'running unit')} stopped at once and none was paused, so check its payment, budget and stock`;
    case 'budget-used-up':
      return reason.signal
        ? `Its budget is used up (${reason.signal})`
        : 'Its monthly budget looks used up: it also ran dry last month, and came back on the 1st';
    case 'budget-cut':
      return `The daily budget of ${nameUnit(reason.unit)} was cut from ${formatAmount(reason.from)} to ${formatAmount(reason.to)} on ${formatShortDay(reason.day)}`;
    case 'bids-cut':
      return `It has lowered bids ${reason.cuts} times since ${formatShortDay(reason.since)}`;
    case 'planned-end':
      return `${nameUnit(reason.unit)} ended as planned on ${formatShortDay(reason.day)}, and is not counted`;
    case 'results': {
      const isRate = reason.indicator === 'cvr' || reason.indicator === 'ctr';
      const format = (value: number): string => (isRate ? `${formatAmount(100 * value)}%` : formatDecimal(value, 2));
      return `Its ${INDICATOR_LABELS[reason.indicator][0]} is ${describeChange(reason, format)}${describeMarket(reason)}`;
    }
    case 'signal': {
      const { signal, isFlag, since, usual, recent } = reason;
      // A count that has never passed 1 looks like a flag, so a flag is given in numbers too.
      const [from, to] = isFlag ? [Number(recent < usual), Number(recent > usual)] : [usual, recent];
      return `${signal} has gone from ${formatAmount(from)} to ${formatAmount(to)} since ${formatShortDay(since)}`;
    }
  }
}

export const listNamedUnits = (reasons: CallReason[]): string[] =>
  reasons.flatMap((reason) => ('unit' in reason ? reason.unit : []));

/** `unitNames` gives names by id. A unit that has none goes by its id. */
export const describeReasons = (reasons: CallReason[], unitNames: Map<string, string>): string[] =>
  reasons.map((reason) => describeReason(reason, (id) => `"${unitNames.get(id) || id}"`));
