/** One row of the call list. The library publishes this type, so this file imports nothing. */

/** Why one that is worth a call is not on the list. */
export type OffList = 'contacted' | 'held-out';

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
