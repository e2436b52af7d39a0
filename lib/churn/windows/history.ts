/** What the churn model reads: plain data, which the store fills and workers can be sent. */
import type { Target, Verb } from '../../../schemas/generated.ts';
import type { Day } from '../../base/day.ts';
import type { Choice } from '../../coupons/experiment.ts';

/** How many days before a window the features may look. */
export const HISTORY_DAYS = 90;

/** Stands for "no such day" where a later day is meant. */
export const NEVER: Day = 65_535;

/**
 * The columns of a report row. A row is one version of a unit's day, or of a segment of it. It was the current version
 * on the days from `knownFrom` up to but not including `knownUntil`, and the rows that are current together add up.
 * `endDay` is the planned end, or NEVER. An absent measure is 0.
 */
export const REPORT = {
  day: 0,
  knownFrom: 1,
  knownUntil: 2,
  endDay: 3,
  impressions: 4,
  clicks: 5,
  cost: 6,
  conversions: 7,
  revenue: 8,
  carts: 9,
  favorites: 10,
  gmv: 11,
} as const;
export const REPORT_WIDTH = 12;

export interface PastAction {
  day: Day;
  target: Target;
  /** Empty when absent. */
  targetId: string;
  verb: Verb;
  /** NaN when absent. */
  oldValue: number;
  newValue: number;
}

export interface UnitHistory {
  id: string;
  /** Empty when absent. */
  category: string;
  /** [row, REPORT_WIDTH], in order of day. */
  reports: Float64Array;
  /** In order of time. From before the days read, at least the last action on each target, which set today's bids. */
  actions: PastAction[];
}

/** A unit with no advertiser is its own. */
export interface AdvertiserHistory {
  id: string;
  units: UnitHistory[];
  /** The days on which it was chosen for a coupon. */
  coupons?: Choice[];
}

/** A source's days, from the first that it has to the last that is closed. */
export interface Calendar {
  first: Day;
  /** 1 where no row means no spend; 0 for a hole or an open day, where it means unknown. */
  closed: Uint8Array;
  /** How many of the whole source's units spent on each day. */
  spenders: Uint32Array;
}

export const lastClosedIn = ({ first, closed }: Calendar): Day => first + closed.length - 1;

/** Some advertisers of one source (a shard, a sample or just one), each with all of its units. */
export interface Market {
  source: string;
  calendar: Calendar;
  advertisers: AdvertiserHistory[];
}
