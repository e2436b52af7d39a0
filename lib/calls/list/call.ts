/** The call list as its readers get it, from the command, the API and the library alike. */
import type { Level } from '../../../schemas/generated.ts';
import { type Day, formatDay } from '../../base/day.ts';
import type { CallScore, CallTier } from '../model/score.ts';
import { describeReasons } from '../reasons/describe-reason.ts';

/** An absent name or owner is empty. */
export interface CallNames {
  advertiser_name: string;
  owner: string;
}

/** Why one that is worth a call is not on the list. */
export type OffList = 'contacted' | 'held-out';

export const OFF_LIST_LABELS: Record<OffList, string> = { contacted: 'Contacted', 'held-out': 'Held out' };

export interface Call {
  source: string;
  as_of: string;
  advertiser_id: string;
  advertiser_name: string | null;
  owner: string | null;
  /** These two are null unless the source has so few advertisers that its calls are about units. */
  unit_id: string | null;
  unit_name: string | null;
  /** The chance of a fall. It is null when the rule made the list. */
  fall_risk: number | null;
  loss_at_risk: number;
  /** What it would spend over the horizon at its recent pace. */
  baseline: number;
  still_spending: boolean;
  worth_call: boolean;
  off_list: OffList | null;
  reasons: string[];
}

/** How one source's part of the list was made. The totals cover all that match the filter, whatever the limit. */
export interface CallSource {
  source: string;
  as_of: string;
  level: Level;
  method: CallTier;
  model: string;
  horizon: number;
  scored: number;
  /** These two are of those on the list. */
  worth_call: number;
  loss_at_risk: number;
  /** These two count those that would be on the list too. */
  contacted: number;
  held_out: number;
}

export interface CallList {
  /** The latest of the sources' days. It is null while no day has closed. */
  as_of: string | null;
  currency: string | null;
  sources: CallSource[];
  items: Call[];
}

type Ranked = Pick<CallScore, 'priority'>;

export const compareCalls = (a: Ranked, b: Ranked): number => b.priority - a.priority;

export function toCall(
  { source, day }: { source: string; day: Day },
  score: CallScore & CallNames & { off_list?: OffList | null },
  unitNames: Map<string, string>,
): Call {
  const { advertiser_id, unit_id, fall_risk, loss_at_risk, baseline, still_spending, worth_call } = score;
  return {
    source,
    as_of: formatDay(day),
    advertiser_id,
    advertiser_name: score.advertiser_name || null,
    owner: score.owner || null,
    unit_id: unit_id || null,
    unit_name: unitNames.get(unit_id) || null,
    fall_risk,
    loss_at_risk,
    baseline,
    still_spending,
    worth_call,
    off_list: score.off_list ?? null,
    reasons: describeReasons(score.reasons, unitNames),
  };
}

/** The id and the name of whatever a call is about. */
export const getSubjectId = (call: Pick<Call, 'unit_id' | 'advertiser_id'>): string =>
  call.unit_id || call.advertiser_id;
export const getSubjectName = (call: Call): string =>
  (call.unit_id ? call.unit_name : call.advertiser_name) || getSubjectId(call);
