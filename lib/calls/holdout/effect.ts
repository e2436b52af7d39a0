/** Measures whether being on the call list saves spend, by comparing those listed with those held out at random. */
import { groupBy, maxBy } from 'es-toolkit';
import { formatCount, formatMoneyIn, pluralize } from '../../base/format.ts';
import { mean } from '../../base/numbers.ts';
import type { Estimate } from '../../base/statistics/intervals.ts';
import { estimateEffect } from '../../base/statistics/treatment-effect.ts';

/** An advertiser stays in its arm for this many days, and its spend in them is the outcome. */
export const TRIAL_DAYS = 28;

export interface CallTrial {
  held_out: boolean;
  holdout_share: number;
  expected_spend: number;
  was_contacted: boolean;
  /** Its daily spend in the trial, with null for a day that is unknown. It is absent while the trial runs. */
  costs?: (number | null)[];
}

interface Arm {
  advertisers: number;
  contacted: number;
}

export interface CallEffect {
  /** The trials that have not run their course. */
  running: number;
  listed: Arm;
  held_out: Arm;
  /** The spend that listing one advertiser saves, with its 95% interval. It is null while it is too early to tell. */
  spend: Estimate | null;
  currency: string | null;
}

export function measureCallEffect(trials: CallTrial[], currency: string | null): CallEffect {
  const finished = trials.flatMap((trial) => {
    const known = trial.costs?.filter((cost) => cost !== null) ?? [];
    return known.length >= TRIAL_DAYS / 2 ? { ...trial, spend: TRIAL_DAYS * mean(known) } : [];
  });
  // Under another share, the arms would mix the seasons in other proportions. So only the commonest share counts.
  const byShare = Object.values(groupBy(finished, ({ holdout_share }) => holdout_share));
  const measured = maxBy(byShare, ({ length }) => length) ?? [];
  const countArm = (isHeldOut: boolean): Arm => {
    const arm = measured.filter(({ held_out }) => held_out === isHeldOut);
    return { advertisers: arm.length, contacted: arm.filter(({ was_contacted }) => was_contacted).length };
  };
  return {
    running: trials.filter(({ costs }) => !costs).length,
    listed: countArm(false),
    held_out: countArm(true),
    spend: estimateEffect(
      measured.map((trial) => ({ treated: !trial.held_out, outcome: trial.spend, forecast: trial.expected_spend })),
    ),
    currency,
  };
}

function describeVerdict({ spend, currency }: CallEffect): string {
  if (!spend) return 'It is too early to tell whether calls save spend: too few advertisers have been measured.';
  let verdict = 'It is not yet clear whether calls save spend.';
  if (spend.low > 0) verdict = 'Calls save spend.';
  if (spend.high < 0) verdict = 'Calls lose spend.';
  const [value, low, high] = [spend.value, spend.low, spend.high].map((amount) => formatMoneyIn(amount, currency));
  return `${verdict} Listing an advertiser changes its next ${TRIAL_DAYS} days by ${value} (95% interval: ${low} to ${high}).`;
}

/** The same sentences serve the command and the console. */
export function describeCallEffect(effect: CallEffect): string[] {
  const { listed, held_out, running } = effect;
  const describeArm = (name: string, { advertisers, contacted }: Arm): string =>
    `${formatCount(advertisers)} ${name} (${formatCount(contacted)} contacted)`;
  return [
    describeVerdict(effect),
    `Measured: ${describeArm('listed', listed)} and ${describeArm('held out', held_out)}.`,
    `Still within their ${TRIAL_DAYS} days: ${pluralize(running, 'advertiser')}.`,
  ];
}
