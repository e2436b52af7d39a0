/** Why an advertiser is on the call list. Reasons are stored as this data, and put into words when they are shown. */
import type { Day } from '../../base/day.ts';

export type ResultIndicator = 'roi' | 'cvr' | 'cpc' | 'ctr';

/** A level before and after a change. `since` is the first day of the new level. */
export interface Change {
  since: Day;
  usual: number;
  recent: number;
}

/** A drop that is trouble in itself, whatever the model expects next. */
export type DropPattern = 'bleeding' | 'step-down' | 'first-stop';

/** What spend itself did. Amounts are daily, and `market` is the market's new level over its old one. */
export type SpendReason =
  | ({ kind: 'spend-down'; market: number; pattern?: DropPattern } & Change)
  | ({ kind: 'surge' } & Change)
  | { kind: 'spike'; day: Day; cost: number; usual: number }
  | { kind: 'new' | 'back'; since: Day; recent: number }
  | { kind: 'on-and-off'; activeDays: number; days: number }
  /** The spend of each of the last weeks, oldest first. */
  | { kind: 'weeks'; costs: number[] };

/** What became of a unit. `share` is its part of the advertiser's drop, if the advertiser has other units. */
export interface UnitReason {
  kind: 'unit';
  unit: string;
  since: Day;
  usual: number;
  recent: number;
  share?: number;
  paused: boolean;
  /** Its planned end, if that is still ahead. */
  endDay?: Day;
  /** The planned end that it had, if that was taken off. */
  removedEndDay?: Day;
}

/** The drop is the same in every unit, so none is named. */
export interface AllUnitsReason {
  kind: 'all-units';
  units: number;
  state: 'down' | 'dark' | 'paused';
}

export type CauseReason =
  | { kind: 'payment-failed'; signal: string; since: Day }
  | { kind: 'stopped-together'; units: number }
  /** Without a signal, the evidence is that it also stopped late in the month before, and came back on the first. */
  | { kind: 'budget-used-up'; signal?: string }
  | { kind: 'budget-cut'; unit: string; day: Day; from: number; to: number }
  | { kind: 'bids-cut'; since: Day; cuts: number }
  | { kind: 'planned-end'; unit: string; day: Day }
  | ({ kind: 'results'; indicator: ResultIndicator; market: number } & Change)
  | ({ kind: 'signal'; signal: string; isFlag: boolean } & Change);

/** What actions have just done, before any report shows it. */
type ActionReason =
  { kind: 'paused'; unit: string; usual: number } | { kind: 'share-taken'; share: number; units: number };

export type CallReason = SpendReason | UnitReason | AllUnitsReason | CauseReason | ActionReason;

/** Causes that explain a stop outright come before those that only suggest why. */
export const CAUSE_ORDER: Array<CallReason['kind']> = [
  'payment-failed',
  'budget-used-up',
  'stopped-together',
  'budget-cut',
  'results',
  'signal',
  'bids-cut',
];

/** A cause is a sign of trouble, and so is a unit that has gone dark when its plan says that it should run. */
export function isWarningSign(reason: CallReason): boolean {
  if (reason.kind === 'unit') return (reason.endDay ?? reason.removedEndDay) !== undefined;
  return reason.kind !== 'budget-used-up' && CAUSE_ORDER.includes(reason.kind);
}

/** One odd day, or a monthly budget that comes back on the first, is no trouble that an alert or a coupon could mend. */
export const isPassing = (reasons: CallReason[]): boolean =>
  reasons.some(({ kind }) => kind === 'spike' || kind === 'budget-used-up');
