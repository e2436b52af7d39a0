/** The call list as its readers get it, from the command, the API and the library alike. */
import type { Level } from '../../../schemas/generated.ts';
import { type Day, formatDay } from '../../base/day.ts';
import type { CallScore, CallTier } from '../model/score.ts';
import { describeReasons } from '../reasons/describe-reason.ts';
import type { Call, OffList } from './row.ts';

/** An absent name or owner is empty. */
export interface CallNames {
  advertiser_name: string;
  owner: string;
}

export const OFF_LIST_LABELS: Record<OffList, string> = { contacted: 'Contacted', 'held-out': 'Held out' };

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
