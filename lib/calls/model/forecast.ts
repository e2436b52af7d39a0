/** What is expected of one advertiser. */

export interface Forecast {
  /** The chance of a fall. The rule gives none. */
  fall_risk: number | null;
  /** The money that is expected to be lost over the horizon. */
  loss_at_risk: number;
  /** The list is in order of this, highest first. */
  priority: number;
  worth_call: boolean;
}
