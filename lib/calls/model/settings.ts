/** What counts as a fall. */

export interface FallSettings {
  /** How many days ahead a fall is measured. */
  horizon: number;
  /** The baseline is the daily spend over this many days. It differs from the horizon only while history is short. */
  baselineDays: number;
  /** An advertiser falls if it loses more than this share of its baseline. */
  fallShare: number;
}

export function toFallSettings(settings: { fallHorizonDays: number; fallShare?: number }): FallSettings {
  const { fallHorizonDays, fallShare = 1 / 3 } = settings;
  return { horizon: fallHorizonDays, baselineDays: fallHorizonDays, fallShare };
}

/** Only advertisers that spent in this many last days are scored. */
export const RECENT_DAYS = 7;

/** A source with fewer advertisers is one company's account, so its calls are about units. */
export const MIN_ADVERTISERS = 20;
