/** A window's daily measures, and the baseline of usual values that they are compared with. */
import { zeros } from '../../base/numbers.ts';
import { REPORT, REPORT_WIDTH } from '../windows/history.ts';
import { daysAgo, findFirstRow } from '../windows/timeline.ts';
import type { Window } from '../windows/windows.ts';
import { MEASURES } from './indicators.ts';

export interface Performance {
  /** The spend by days ago, over the whole timeline. */
  costs: number[];
  /** The window's days, as a matrix of [days ago, measure]. */
  days: number[];
  /** Each measure on a usual day with spend. */
  usual: number[];
}

const MEASURE_OFFSETS = MEASURES.map((measure) => REPORT[measure]);

const USUAL_DECAY = 0.97;
const USUAL_RAMP_DAYS = 10;
const MAX_TIMELINE_DAYS = 4096;

/**
 * The weight of each day in the usual values, by days ago. Old days decay. The latest days weigh little, because they
 * are the ones being judged, but they weigh something, so that a new unit has usual values too.
 */
const USUAL_WEIGHTS = Float64Array.from(
  { length: MAX_TIMELINE_DAYS },
  (_, ago) => Math.min(1, (ago + 1) / USUAL_RAMP_DAYS) ** 2 * USUAL_DECAY ** ago,
);

/** max(0, value) without a branch, which the processor would mispredict on sparse measures. */
const positivePart = (value: number): number => (value + Math.abs(value)) / 2;

export function computePerformance({ units, timeline }: Window, windowDays: number): Performance {
  const width = MEASURES.length;
  const costs = zeros(timeline.days.length);
  const days = zeros(windowDays * width);
  const usual = zeros(width);
  for (const unit of units) {
    const { reports } = unit;
    const end = findFirstRow(unit, timeline.asOf + 1);
    for (let row = findFirstRow(unit, timeline.from); row < end; row += REPORT_WIDTH) {
      const ago = daysAgo(reports, row, timeline);
      if (ago < 0) continue;
      costs[ago] += reports[row + REPORT.cost];
      const weight = USUAL_WEIGHTS[ago];
      for (let measure = 0; measure < width; measure++) {
        // A refund can make a day negative, which no ratio can use.
        const value = positivePart(reports[row + MEASURE_OFFSETS[measure]]);
        usual[measure] += weight * value;
        if (ago < windowDays) days[ago * width + measure] += value;
      }
    }
  }
  let activeWeight = 0;
  for (let ago = 0; ago < costs.length; ago++) if (costs[ago] > 0) activeWeight += USUAL_WEIGHTS[ago];
  for (let measure = 0; measure < width; measure++) usual[measure] /= activeWeight;
  return { costs, days, usual };
}
