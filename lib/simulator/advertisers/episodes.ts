/** The truth of why and when a simulated advertiser, or one of its units, stopped or spent less. */
import { type Day, formatDay } from '../../base/day.ts';

/** Each cause, and whether it is trouble that an account manager would want to hear of. */
const IS_TROUBLE = {
  left: true,
  bleeding: true,
  failed_payment: true,
  stock_out: true,
  gave_up: true,
  budget_cut: true,
  monthly_cap: false,
  swapped: false,
  planned_end: false,
  season_end: false,
  break: false,
};

export type Cause = keyof typeof IS_TROUBLE;

export interface Episode {
  cause: Cause;
  is_trouble: boolean;
  /** Null if the whole account is affected. */
  unit_id: string | null;
  /** The first day on which spend can be affected. It may lie after the last simulated day. */
  from: string;
  /** The first day on which the cause no longer holds, or null if it lasts. */
  until: string | null;
}

export function buildEpisode(cause: Cause, unitId: string | null, from: Day, until: Day = Infinity): Episode {
  return {
    cause,
    is_trouble: IS_TROUBLE[cause],
    unit_id: unitId,
    from: formatDay(from),
    until: Number.isFinite(until) ? formatDay(until) : null,
  };
}

/** Days without delivery, from `from` up to but not including `until`. It is drawn some days before it begins. */
export interface Outage {
  from: Day;
  until: Day;
}

export const NO_OUTAGE: Outage = { from: -Infinity, until: -Infinity };

export const isDuring = ({ from, until }: Outage, day: Day): boolean => from <= day && day < until;
