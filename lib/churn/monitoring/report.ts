/** The monitor's report on one scored day, and the decision to raise a drift alert from it. */
import type { Alert } from '../../../schemas/alert.ts';
import { formatEndOfDay } from '../../alerts/alert.ts';
import { type Day, formatDay, parseDay } from '../../base/day.ts';
import { formatModelKey } from '../../registry/models.ts';
import type { ChurnModel } from '../model/model.ts';
import type { ChurnTarget } from '../training/card.ts';
import type { Accuracy, AccuracyByGroup } from './accuracy.ts';
import { DRIFT_DAYS, type SignalShift } from './drift.ts';

/** Decay must be both large and certain, because a false alarm is soon ignored. */
const MIN_AUC_DROP = 0.05;
const MIN_POSITIVES = 10;

const MAX_SIGNALS_NAMED = 3;

export interface MonitorReport extends ChurnTarget {
  source: string;
  day: string;
  model: string;
  shifts: SignalShift[];
  /** The day on which the labels mature, at the end of the horizon. `accuracy` is absent until then. */
  ripe_on: string;
  accuracy?: AccuracyByGroup;
  /** The days on which this report had a finding: the scored day for drift, and `ripe_on` for decay. */
  alarms: string[];
}

/** A sign that the model is out of date. */
export type Finding = { kind: 'drift'; shifts: SignalShift[] } | { kind: 'decay'; auc: number; validationAuc: number };

export const seriesKey = (series: ChurnTarget & { source: string }): string =>
  `${formatModelKey(series)}/${series.source}`;

/** Finds the signals that have drifted furthest, if any has. */
export function findDrift(shifts: SignalShift[]): Finding | undefined {
  const drifted = shifts.filter((shift) => shift.drifted).sort((a, b) => Math.abs(b.shift) - Math.abs(a.shift));
  return drifted.length > 0 ? { kind: 'drift', shifts: drifted.slice(0, MAX_SIGNALS_NAMED) } : undefined;
}

/** Finds decay if the whole interval of the real AUC, among those still spending, is well below that on validation. */
export function findDecay({ auc, positives }: Accuracy, { validation, weak }: ChurnModel): Finding | undefined {
  const validationAuc = validation.stillSpendingAuc;
  // A weak model's validation AUC rests on too little data to be a baseline.
  if (weak || validationAuc === null || positives < MIN_POSITIVES) return undefined;
  return auc.high < validationAuc - MIN_AUC_DROP ? { kind: 'decay', auc: auc.value, validationAuc } : undefined;
}

/** A finding within four weeks of another in the same series belongs to the same episode, which has had its alert. */
export const startsEpisode = (reports: MonitorReport[], report: MonitorReport, day: Day): boolean =>
  reports
    .filter((other) => seriesKey(other) === seriesKey(report))
    .every(({ alarms }) => alarms.every((alarm) => Math.abs(day - parseDay(alarm)) > DRIFT_DAYS));

const toThreeDigits = (value: number): number => Number(value.toPrecision(3));

function describeFinding(finding: Finding, scoredDay: string): string {
  if (finding.kind === 'decay') {
    const { auc, validationAuc } = finding;
    return `its scores of ${scoredDay} had a real AUC of ${toThreeDigits(auc)}, against ${toThreeDigits(validationAuc)} on validation`;
  }
  const moves = finding.shifts.map(
    ({ signal, before, now }) => `${signal} from ${toThreeDigits(before)} to ${toThreeDigits(now)}`,
  );
  return `over four weeks, typical values moved: ${moves.join(', ')}`;
}

export function buildDriftAlert(report: MonitorReport, finding: Finding, day: Day, timeZone: string): Alert {
  const { source, level, task, model } = report;
  const id = `drift:${seriesKey(report)}:${formatDay(day)}`;
  const message = `The ${level} ${task} model may be out of date: ${describeFinding(finding, report.day)}.`;
  return { id, kind: 'drift', time: formatEndOfDay(day, timeZone), source, level, task, model, message };
}
