/** Renders the results of the coupon commands as text for the terminal. */

import { sumBy } from 'es-toolkit';
import {
  formatCount,
  formatDecimal,
  formatMoney,
  formatMoneyIn,
  formatPercent,
  labelMoney,
  pluralize,
} from '../base/format.ts';
import { BYTE_ORDER_MARK, formatCsvLine } from '../base/spreadsheet.ts';
import type { Estimate } from '../base/statistics/intervals.ts';
import { formatTable, joinParagraphs } from '../base/text-table.ts';
import { VERDICTS } from './experiment.ts';
import type { CouponReport, Preview } from './jobs.ts';
import { describeOutlook } from './outlook.ts';
import { findCap, type Programme } from './programme.ts';
import type { Exclusion } from './programme-store.ts';
import type { ListedCoupon } from './store.ts';
import { MIN_HOLDOUTS } from './trial-analysis.ts';
import { QINI_STEPS } from './uplift.ts';

const PREVIEW_ROWS = 30;

export function renderProgramme({ currency, ...programme }: Programme & { currency: string | null }): string {
  const { running, budget, min_amount, holdout_share } = programme;
  if (!budget) return 'Coupons are off, and have no budget. To start them: adkeep coupons start --budget AMOUNT';
  return (
    `Coupons are ${running ? 'running' : 'paused'}, with a budget of ${formatMoneyIn(budget, currency)} a day. ` +
    `A coupon is from ${formatMoney(min_amount)} to ${formatMoney(Math.min(budget, findCap(programme)))}, ` +
    `and ${formatPercent(holdout_share)} of those chosen are held out.`
  );
}

export const renderExclusions = (exclusions: Exclusion[]): string =>
  formatTable(exclusions.map((one) => ({ Excluded: one.advertiser_id, Name: one.advertiser_name ?? '' }))) ||
  'No advertiser is excluded.';

export function renderPreview(preview: Preview): string {
  const { day, source, targeting, currency, budget, holdout_share, issued, chosen } = preview;
  const terms = budget === null ? 'with no limit' : `within a budget of ${formatMoneyIn(budget, currency)}`;
  const total = formatMoneyIn(
    sumBy(chosen, ({ offer }) => offer),
    currency,
  );
  const hasNames = chosen.some(({ advertiser_name }) => advertiser_name);
  return joinParagraphs(
    `Preview of ${day}, source ${source}, by ${targeting} and ${terms}: ${pluralize(chosen.length, 'advertiser')}, ` +
      `for ${total} before a random ${formatPercent(holdout_share)} are held out.`,
    formatTable(
      chosen.slice(0, PREVIEW_ROWS).map((one) => ({
        Advertiser: one.advertiser_id,
        ...(hasNames && { Name: one.advertiser_name ?? '' }),
        [labelMoney('Coupon', currency)]: formatMoney(one.offer),
        'Loss at risk': formatMoney(one.loss_at_risk),
        ...(targeting === 'uplift' && { 'Measured saving': formatMoney(one.measured_saving) }),
        'Chosen by': one.chosen_by,
      })),
    ),
    chosen.length > PREVIEW_ROWS && `And ${formatCount(chosen.length - PREVIEW_ROWS)} more, which --json lists.`,
    'Coupons go only to advertisers on the call list, and not where payment, budget or stock has run out.',
    issued
      ? "This day's real coupons are out. See: adkeep coupons list"
      : 'Nothing was issued. The running service does that, after: adkeep coupons start',
  );
}

const QINI_ROWS = [2, 5, 10, 15, 20];
const NO_COUPONS = 'No coupons found. `adkeep coupons` previews them.';

export const renderList = (coupons: (ListedCoupon & { currency: string | null })[]): string =>
  formatTable(
    coupons.map((coupon) => ({
      Day: coupon.day,
      Advertiser: coupon.advertiser_id,
      Arm: coupon.arm,
      [labelMoney('Amount', coupon.currency)]: formatMoney(coupon.amount),
      Redeemed: formatMoney(coupon.redeemed),
      'Measured saving': formatMoney(coupon.measured_saving),
      'Chosen by': coupon.chosen_by,
    })),
  ) || NO_COUPONS;

const CSV_FIELDS = [
  'id',
  'day',
  'source',
  'advertiser_id',
  'advertiser_name',
  'arm',
  'chosen_by',
  'amount',
  'redeemed',
  'measured_saving',
] as const;

export const renderCsv = (coupons: ListedCoupon[], currency: string | null): string =>
  BYTE_ORDER_MARK +
  [[...CSV_FIELDS, 'currency'], ...coupons.map((coupon) => [...CSV_FIELDS.map((name) => coupon[name]), currency])]
    .map(formatCsvLine)
    .join('');

const formatGain = ({ value, low, high }: Estimate): string =>
  `${formatPercent(value, 1)} (${formatPercent(low, 1)} to ${formatPercent(high, 1)})`;

const effectRow = (name: string, estimate: Estimate | null, scale = 1) => {
  if (!estimate) return [];
  const [value, low, high] = [estimate.value, estimate.low, estimate.high].map((figure) =>
    formatDecimal(scale * figure, 2),
  );
  return [{ 'Effect of one coupon': name, Estimate: value, '95% from': low, to: high }];
};

export function renderReport(report: CouponReport): string {
  const { currency, totals, outcome_days, effect, outlook, targeting, qini } = report;
  const total = effect.total_gain;
  if (totals.treated + totals.holdout === 0) return NO_COUPONS;
  return joinParagraphs(
    `${pluralize(totals.treated, 'coupon')} worth ${formatMoneyIn(totals.given, currency)}, with ${formatMoney(totals.redeemed)} reported as ` +
      `redeemed. ${formatCount(totals.holdout)} more went to the holdout.`,
    totals.unknown_redemptions > 0 &&
      `Left out: ${pluralize(totals.unknown_redemptions, 'redemption')} whose coupon_id is not the id of any trigger.`,
    `Measured over ${outcome_days} closed days, on ${formatCount(effect.treated)} treated and ${formatCount(effect.holdout)} ` +
      `held out. ${VERDICTS[effect.verdict]}`,
    total &&
      `Together they gained ${formatMoneyIn(total.value, currency)} net of their cost, ` +
        `with a 95% interval from ${formatMoney(total.low)} to ${formatMoney(total.high)}.`,
    outlook && describeOutlook(outlook),
    formatTable([
      ...effectRow('Retention, in points', effect.retention, 100),
      ...effectRow('Spend, in % of its usual', effect.share_of_usual_spend, 100),
      ...effectRow(labelMoney('Spend', currency), effect.spend),
      ...effectRow(labelMoney('Spend net of the coupon', currency), effect.net_spend),
    ]),
    targeting === 'risk'
      ? `Targeting is by risk until ${MIN_HOLDOUTS.targeting} of the holdout are measured.`
      : 'Targeting is by estimated uplift.',
    qini &&
      "Qini curves: the rise in all their spend, as a share of each one's usual, from treating only the top (95% intervals).",
    qini &&
      formatTable(
        QINI_ROWS.map((step) => ({
          Top: formatPercent(step / QINI_STEPS),
          'By uplift': formatGain(qini.uplift.intervals[step]),
          'By risk': formatGain(qini.risk.intervals[step]),
          'At random': formatPercent((qini.risk.gains[QINI_STEPS] * step) / QINI_STEPS, 1),
        })),
      ),
  );
}
