/** The history that the churn model reads. It is plain data, which the store fills and which can be sent to workers. */
import { type Action, type Report, reportSchema, type Verb } from '../../../schemas/generated.ts';
import type { Day, DayRange } from '../../base/day.ts';
import type { Calendar } from '../../ingest/days/calendar.ts';
import type { Absence } from '../../ingest/holds/hold.ts';
import type { CouponAssignment } from './coupon-treatment.ts';

/** How many days before a window the features may look. */
export const HISTORY_DAYS = 90;

/**
 * A larger advertiser is read in parts of this size, in order of unit id, which bounds memory and a live score's delay.
 * The model sees a unit's siblings only through ratios, which such a part estimates well.
 */
export const MAX_SIBLINGS = 2000;

/** The days that a score of this day reads, with a window of this length. */
export const historyRange = (day: Day, window: number): DayRange => ({
  from: day + 1 - window - HISTORY_DAYS,
  through: day,
});

/** The names of a report's numeric fields. */
export type ReportMeasure = {
  [Name in keyof Report]-?: NonNullable<Report[Name]> extends number ? Name : never;
}[keyof Report];

/** They come from the schema, so a new numeric column reaches the windows without a change here. */
export const REPORT_MEASURES = reportSchema.fields
  .filter(({ type }) => [type].flat().includes('double'))
  .map(({ name }) => name as ReportMeasure);

/** Only labels read `gmv`. */
export const SCORED_MEASURES: ReportMeasure[] = REPORT_MEASURES.filter((name) => name !== 'gmv');

const REPORT_COLUMNS = ['day', 'knownFrom', 'knownUntil', 'endDay', ...REPORT_MEASURES] as const;
export const REPORT_WIDTH = REPORT_COLUMNS.length;

/**
 * The offset of each column in a report row. A row is one version of a unit's day, or of a segment of that day. It was
 * current from `knownFrom` up to but not including `knownUntil`, and rows that are current together add up.
 * `endDay` is the planned end, NO_PLANNED_END if the row removes the plan, or NEVER if it is silent. An absent measure is
 * 0. Money is in the reporting currency, with all days converted at one rate.
 */
export const REPORT = Object.fromEntries(REPORT_COLUMNS.map((name, offset) => [name, offset])) as Readonly<
  Record<(typeof REPORT_COLUMNS)[number], number>
>;

/** Every target of the user's own, such as `target_roas`, is `custom`. */
export const TARGETS = ['custom', 'tag', 'position', 'budget', 'unit'] as const;
export type Target = (typeof TARGETS)[number];

/** The store gives an action's verb as an index into this list, and its target as one into TARGETS. */
export const VERBS: Verb[] = ['add', 'change', 'delete', 'pause', 'resume'];

export interface PastAction {
  day: Day;
  target: Target;
  /** The type of a tag or a position, or the name of a custom target. Empty when absent. */
  targetId: string;
  verb: Verb;
  /** NaN when absent. */
  oldValue: number;
  newValue: number;
}

/** An action as the model reads it. The store's query does the same. */
export function toPastAction({ target, target_id, action, old_value, new_value }: Action, day: Day): PastAction {
  const known = TARGETS.find((name) => name === target);
  return {
    day,
    target: known ?? 'custom',
    targetId: known ? (target_id ?? '') : target,
    verb: action,
    oldValue: old_value ?? NaN,
    newValue: new_value ?? NaN,
  };
}

/** Enough for a change each hour. More come from a bidding program, and would only slow the unit's scores. */
const MAX_DAILY_REPEATS = 24;

/**
 * Drops the actions that scores do not read. Of those with one verb and target it keeps the last few of each day, and
 * only the very last from before the day `from`.
 */
export function thinActions(actions: PastAction[], from: Day = 0): PastAction[] {
  let mayRepeat = actions.length > 1 && actions[1].day < from;
  for (let index = MAX_DAILY_REPEATS; index < actions.length && !mayRepeat; index++) {
    mayRepeat = actions[index].day === actions[index - MAX_DAILY_REPEATS].day;
  }
  if (!mayRepeat) return actions;
  const counts = new Map<string, number>();
  function isKept({ day, target, targetId, verb }: PastAction): boolean {
    const key = `${day < from ? 'old' : day} ${verb} ${target} ${targetId}`;
    const later = counts.get(key) ?? 0;
    counts.set(key, later + 1);
    return later < (day < from ? 1 : MAX_DAILY_REPEATS);
  }
  return actions.toReversed().filter(isKept).reverse();
}

export interface UnitHistory {
  id: string;
  /** Empty when absent. */
  category: string;
  /** [row, REPORT_WIDTH], in order of day. */
  reports: Float64Array;
  /** The user's own signals, by name: one value for each row of `reports`, or NaN where that row has none. */
  signals?: Record<string, Float32Array>;
  /** In order of time. It includes the last older action on each target, because that set the bid which still stands. */
  actions: PastAction[];
}

/** A unit that names no advertiser is its own advertiser. */
export interface AdvertiserHistory {
  id: string;
  units: UnitHistory[];
  /** The days on which it was chosen for a coupon. */
  coupons?: CouponAssignment[];
  /** The days on which its reports went missing along with many others'. Read them through `maskHeldDays`. */
  holds?: Absence[];
}

/** Some advertisers of one source (a shard, a sample or just one), each with all of its units. */
export interface MarketHistory {
  source: string;
  calendar: Calendar;
  advertisers: AdvertiserHistory[];
}
