/** Compares a subject's last week of spend with the three weeks before. */
import { mean } from '../../base/numbers.ts';

const RECENT_DAYS = 7;
const USUAL_DAYS = 21;

/** Both are daily means. `usual` is null for a subject that started too lately to have one. */
export interface SpendLevels {
  recent: number;
  usual: number | null;
}

/** Days that are unknown do not count, nor do those before the first spend, which would make any start look like a surge. */
export function computeSpendLevels(costs: (number | null)[]): SpendLevels {
  const known = costs.filter((cost) => cost !== null);
  const sinceStart = known.slice(Math.max(0, known.findIndex(Boolean)));
  const earlier = sinceStart.slice(-RECENT_DAYS - USUAL_DAYS, -RECENT_DAYS);
  return {
    recent: mean(sinceStart.slice(-RECENT_DAYS)) || 0,
    usual: earlier.length < RECENT_DAYS ? null : mean(earlier),
  };
}
