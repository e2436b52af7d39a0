/** Turns a reason into the English that users read. */
import { formatCount, pluralize } from '../../base/format.ts';
import { roundTo } from '../../base/numbers.ts';
import { INDICATOR_DEFINITIONS, INDICATOR_LABELS, type Indicator } from '../features/indicators.ts';
import type { PastAction } from '../windows/history.ts';
import type { Reason } from './reasons.ts';

const SHOWN_AS_PERCENT: Indicator[] = ['ctr', 'cvr', 'cart_rate', 'favorite_rate'];

/** Rounds to three significant digits, or to a whole number from 1,000 on. */
function formatAmount(value: number): string {
  if (value >= 1000) return formatCount(value);
  return String(value && roundTo(value, 2 - Math.floor(Math.log10(Math.abs(value)))));
}

const formatIndicator = (indicator: Indicator, value: number): string =>
  SHOWN_AS_PERCENT.includes(indicator) ? `${formatAmount(100 * value)}%` : formatAmount(value);

const describeSensitivity = ({ indicator, isSensitive }: { indicator: Indicator; isSensitive: boolean }): string =>
  isSensitive ? `; this advertiser is sensitive to ${INDICATOR_LABELS[indicator][1]}` : '';

function describeChange({ verb, oldValue, newValue }: PastAction): string {
  if (verb !== 'change') return verb === 'resume' ? 'switched on' : 'switched off';
  if (Number.isNaN(newValue)) return 'changed';
  if (Number.isNaN(oldValue)) return `set to ${formatAmount(newValue)}`;
  return `${newValue < oldValue ? 'lowered' : 'raised'} from ${formatAmount(oldValue)} to ${formatAmount(newValue)}`;
}

export function describeReason(reason: Reason): string {
  switch (reason.kind) {
    case 'signal':
      return `${reason.name} is ${formatAmount(reason.value)}, against a typical ${formatAmount(reason.typical)}`;
    case 'target':
      return `${reason.name} ${describeChange(reason.action)}`;
    case 'planned-end':
      return 'it has a planned end, which is not churn';
    case 'paused':
      return 'paused by its advertiser';
    case 'idle':
      return `no spend for ${pluralize(reason.days, 'day')}`;
    case 'indicator-changed': {
      const { indicator, recent, usual } = reason;
      const [name] = INDICATOR_LABELS[indicator];
      const change = `${recent > usual ? 'up' : 'down'} ${Math.round(100 * Math.abs(recent / usual - 1))}%`;
      const values = `${formatIndicator(indicator, recent)} against ${formatIndicator(indicator, usual)}`;
      return `${name} ${change} on its usual (${values})${describeSensitivity(reason)}`;
    }
    case 'nothing-bought': {
      const [name] = INDICATOR_LABELS[reason.indicator];
      const [, denominator] = INDICATOR_DEFINITIONS[reason.indicator];
      return `no ${denominator} lately, so its ${name} is up${describeSensitivity(reason)}`;
    }
    case 'budget-cut':
      return `budget cut by ${Math.round(100 * reason.share)}% in ${reason.windowDays} days`;
    case 'low-last-day':
      return `spent ${formatAmount(reason.cost)} on its last day with spend, against a usual ${formatAmount(reason.usual)}`;
    case 'few-active-days':
      return `spent on only ${reason.activeDays} of the last ${reason.windowDays} days`;
    case 'near-epsilon':
      return `spent only ${formatAmount(reason.cost)} in ${reason.windowDays} days, and ${reason.epsilon} counts as none`;
    case 'advertiser-shrinking':
      return `its advertiser has ${pluralize(reason.spenders, 'unit')} spending, down from ${reason.spendersWeekBefore} a week before`;
    case 'pace':
      return `spending ${formatAmount(reason.dailyCost)} a day`;
    case 'no-warning-sign':
      return `no warning sign; units like it lose about ${Math.round(reason.lostPercent)}% of their spend to ordinary swings`;
  }
}
