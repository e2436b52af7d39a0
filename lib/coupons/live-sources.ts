/** Decides which sources may issue coupons, and how they share the budget. */
import { maxBy, sumBy } from 'es-toolkit';
import type { Day } from '../base/day.ts';
import { MAX_LIVE_LAG_DAYS } from '../ingest/feeds/health.ts';

export interface SourceWeek {
  source: string;
  /** Its last closed day. */
  day: Day;
  /** Its spend over its last seven closed days. */
  spend: number;
}

export type LiveSource = SourceWeek & { spendShare: number };

/**
 * A source that is far behind the main one is loading history, and is left out. The main source is the one that spends
 * the most, and not the newest, so that a few stray rows that are dated ahead cannot stop it.
 */
export function selectLiveSources(sources: SourceWeek[]): LiveSource[] {
  const mainDay = maxBy(sources, ({ spend }) => spend)?.day ?? 0;
  const live = sources.filter(({ day }) => mainDay - day < MAX_LIVE_LAG_DAYS);
  const total = sumBy(live, ({ spend }) => spend);
  return live.map((source) => ({ ...source, spendShare: source.spend / total || 0 }));
}

export interface PayableTerms {
  today: Day;
  maxAgeDays: number;
  /** The day on which the store was last restored from a backup. The lost store may have paid for any day before it. */
  restoredOn?: Day;
}

export const isPayable = (day: Day, { today, maxAgeDays, restoredOn = 0 }: PayableTerms): boolean =>
  day <= today && day >= Math.max(today - maxAgeDays, restoredOn);
