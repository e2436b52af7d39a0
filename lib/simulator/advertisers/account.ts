/** What moves a simulated account's spend apart from its results: caps, payments, stock and rival networks. */
import { clamp, sumBy } from 'es-toolkit';
import type { Day } from '../../base/day.ts';
import type { Advertiser } from './advertiser.ts';
import { findNextMonth } from './calendar.ts';
import { buildEpisode, isDuring, type Outage } from './episodes.ts';
import type { Sampler } from './sampler.ts';
import { toCents, type Unit } from './unit.ts';

/** Rates are probabilities for each day. */
const ACCOUNT = {
  /** A charge is declined. Ads run on for up to three days, in which most cards are charged after all. */
  declineRate: 0.008,
  retrySuccessShare: 0.5,
  /** The shares of stopped accounts that pay within days, within weeks, and never. */
  repaymentShares: [0.65, 0.25, 0.1],
  /** The products of one unit, or of the whole account, begin to run out. */
  unitStockOutRate: 0.002,
  accountStockOutRate: 0.0007,
  /** The advertiser begins to move its money to a rival network, or from one. */
  bleedRate: { base: 0.001, dissatisfied: 0.008 },
  growthRate: 0.0015,
};

/** The names of the signals that simulated reports carry. */
export const SIGNALS = ['card_declined', 'budget_left', 'stock_days', 'open_tickets', 'impression_share'] as const;
/** The share of signal values that the feed loses. */
const MISSING_SIGNAL_SHARE = 0.03;

/** A cap is set from the usual spend, with no regard for the season, and ads stop once it has been spent. */
function updateMonthlyCap(advertiser: Advertiser, day: Day, sampler: Sampler): void {
  const { cap } = advertiser;
  if (!cap) return;
  const error = sampler.logNormal(0.08);
  if (day >= cap.renewsOn) {
    const units = advertiser.units.filter((unit) => unit.state !== 'gone');
    const dailySpend = sumBy(units, (unit) => unit.usual.cost) * advertiser.wallet.share;
    if (dailySpend === 0) return;
    const renewsOn = findNextMonth(day);
    const amount = cap.coverage * error * dailySpend * (renewsOn - day);
    advertiser.cap = { ...cap, amount, left: amount, renewsOn, isReached: false };
  } else if (cap.left <= 0 && !cap.isReached) {
    cap.isReached = true;
    advertiser.episodes.push(buildEpisode('monthly_cap', null, day, cap.renewsOn));
  }
}

/** Whales pay by invoice, so they have no card to decline. */
function updatePayment(advertiser: Advertiser, day: Day, sampler: Sampler): void {
  const isDeclined = sampler.chance(ACCOUNT.declineRate);
  const isRetried = sampler.chance(ACCOUNT.retrySuccessShare);
  const from = day + sampler.integer(1, 3);
  const days = [sampler.integer(1, 5), sampler.integer(6, 25), Infinity][sampler.categorical(ACCOUNT.repaymentShares)];
  if (!isDeclined || advertiser.isWhale || day < advertiser.unpaid.until) return;
  advertiser.unpaid = { from, until: isRetried ? from : from + days };
  if (!isRetried) advertiser.episodes.push(buildEpisode('failed_payment', null, from, from + days));
}

/** Draws whether the unit's stock, or without a unit the whole account's, begins to run out. */
export function updateStock(advertiser: Advertiser, unit: Unit | null, day: Day, sampler: Sampler): void {
  const holder = unit ?? advertiser;
  const runsOut = sampler.chance(unit ? ACCOUNT.unitStockOutRate : ACCOUNT.accountStockOutRate);
  const from = day + sampler.integer(2, 10);
  const until = from + (unit ? sampler.integer(3, 25) : sampler.integer(10, 45));
  if (!runsOut || day < holder.stockOut.until) return;
  holder.stockOut = { from, until };
  advertiser.episodes.push(buildEpisode('stock_out', unit?.id ?? null, from, until));
}

/** Money moves by 1.5% to 4% a day, as products are taken out of campaigns or put in, which no action records. */
function updateWallet(advertiser: Advertiser, day: Day, dissatisfaction: number, sampler: Sampler): void {
  const { wallet } = advertiser;
  const draw = sampler.uniform();
  const extent = sampler.uniform();
  const pace = 0.015 + 0.025 * sampler.uniform();
  if (wallet.share !== wallet.target) {
    wallet.share = clamp(wallet.target, wallet.share * (1 - wallet.pace), wallet.share * (1 + wallet.pace));
    return;
  }
  const { base, dissatisfied } = ACCOUNT.bleedRate;
  if (draw < (base + dissatisfied * dissatisfaction) * advertiser.churnPropensity * (1 - advertiser.couponEffect)) {
    advertiser.wallet = { share: wallet.share, target: wallet.share * (0.15 + 0.35 * extent), pace };
    advertiser.episodes.push(buildEpisode('bleeding', null, day + 1));
  } else if (draw > 1 - ACCOUNT.growthRate) {
    advertiser.wallet = { share: wallet.share, target: wallet.share * (1.3 + extent), pace };
  }
}

/** Advances the account by a day. Each step makes the same draws whatever happens, so that none shifts another's. */
export function updateAccount(advertiser: Advertiser, day: Day, dissatisfaction: number, sampler: Sampler): void {
  updateMonthlyCap(advertiser, day, sampler);
  updatePayment(advertiser, day, sampler);
  updateStock(advertiser, null, day, sampler);
  updateWallet(advertiser, day, dissatisfaction, sampler);
  const isBleeding = advertiser.wallet.target < advertiser.wallet.share;
  const ticketRate = 0.02 + 0.15 * dissatisfaction + (isBleeding || advertiser.isLeaving ? 0.05 : 0);
  const opened = sampler.poisson(ticketRate * (advertiser.isWhale ? 3 : 1));
  const closed = sampler.chance(0.2 * advertiser.openTickets) ? 1 : 0;
  advertiser.openTickets += opened - closed;
}

export function canDeliver({ cap, unpaid, stockOut }: Advertiser, unit: Unit, day: Day): boolean {
  return !cap?.isReached && ![unpaid, stockOut, unit.stockOut].some((outage) => isDuring(outage, day));
}

/** What the platform's own systems say of a unit today. `wonShare` is the true share of its possible impressions. */
export function measureSignals(
  advertiser: Advertiser,
  unit: Unit,
  day: Day,
  wonShare: number,
  sampler: Sampler,
): Record<string, number> {
  const { cap, unpaid, stockOut, openTickets } = advertiser;
  const daysUntil = ({ from }: Outage): number => (from > day ? from - day : Infinity);
  // Stock also runs low before each ordinary delivery, so a low figure is often a false alarm.
  const daysToDelivery = unit.restockDays - ((day - unit.startDay) % unit.restockDays);
  const stockDays = Math.min(daysToDelivery + 4, daysUntil(stockOut), daysUntil(unit.stockOut));
  const values: Record<(typeof SIGNALS)[number], number | null> = {
    card_declined: day < unpaid.from ? 1 : 0,
    budget_left: cap?.amount ? toCents(Math.max(0, cap.left) / cap.amount) : null,
    stock_days: Math.round(stockDays * sampler.logNormal(0.3)),
    open_tickets: openTickets,
    impression_share: toCents(Math.min(1, wonShare * sampler.logNormal(0.15))),
  };
  const signals: Record<string, number> = {};
  for (const name of SIGNALS) {
    const value = values[name];
    if (!sampler.chance(MISSING_SIGNAL_SHARE) && value !== null) signals[name] = value;
  }
  return signals;
}
