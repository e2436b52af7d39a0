/**
 * Copies rows out of the store's columns into units' histories. It reuses its memory for each part of a market, since
 * allocating every unit's rows and actions anew would make garbage collection a large share of the daily job.
 */
import type { Day } from '../../base/day.ts';
import type { Columns } from '../../platform/clickhouse/native-format.ts';
import {
  type PastAction,
  REPORT,
  REPORT_MEASURES,
  REPORT_WIDTH,
  type ReportMeasure,
  TARGETS,
  VERBS,
} from './history.ts';

export type ReportValues = Record<'day' | 'endDay' | ReportMeasure | 'currency' | `signal${number}`, number>;
export type ActionValues = Record<'target' | 'verb' | 'oldValue' | 'newValue', number> & { targetId: string };

/** A table's measures, grouped by their precision. A loop that reads only one kind of array is several times faster. */
export interface ReportSource {
  columns: Columns<ReportValues>;
  singles: Array<{ offset: number; values: number[] }>;
  doubles: Array<{ offset: number; values: number[] }>;
}

export function toReportSource(columns: Columns<ReportValues>): ReportSource {
  const measures = REPORT_MEASURES.map((name) => ({ offset: REPORT[name], values: columns[name] }));
  return {
    columns,
    singles: measures.filter(({ values }) => values instanceof Float32Array),
    doubles: measures.filter(({ values }) => values instanceof Float64Array),
  };
}

export class HistoryWriter {
  #reports = new Float64Array(0);
  /** The row of its source that each of the reports comes from. */
  #origins = new Uint32Array(0);
  #actions: PastAction[] = [];
  #actionCount = 0;
  reportCount = 0;

  /** Discards all that was written, and makes room for this many reports. */
  reset(reports: number): void {
    this.reportCount = 0;
    this.#actionCount = 0;
    if (this.#origins.length >= reports) return;
    this.#reports = new Float64Array(reports * REPORT_WIDTH);
    this.#origins = new Uint32Array(reports);
  }

  /** Adds a report, whose values `fillReports` then copies. */
  addReport(origin: number, knownFrom: Day, knownUntil: Day): void {
    this.#reports[this.reportCount * REPORT_WIDTH + REPORT.knownFrom] = knownFrom;
    this.#reports[this.reportCount * REPORT_WIDTH + REPORT.knownUntil] = knownUntil;
    this.#origins[this.reportCount++] = origin;
  }

  /** Fills in the reports from `first` on, one column at a time. */
  fillReports({ columns: { day, endDay }, singles, doubles }: ReportSource, first: number): void {
    const count = this.reportCount;
    const reports = this.#reports;
    const origins = this.#origins;
    for (let row = first; row < count; row++) {
      reports[row * REPORT_WIDTH + REPORT.day] = day[origins[row]];
      reports[row * REPORT_WIDTH + REPORT.endDay] = endDay[origins[row]];
    }
    for (const { offset, values } of singles) {
      for (let row = first; row < count; row++) reports[row * REPORT_WIDTH + offset] = values[origins[row]];
    }
    for (const { offset, values } of doubles) {
      for (let row = first; row < count; row++) reports[row * REPORT_WIDTH + offset] = values[origins[row]];
    }
  }

  viewReports(first: number): Float64Array {
    return this.#reports.subarray(first * REPORT_WIDTH, this.reportCount * REPORT_WIDTH);
  }

  /** Picks a signal, or the currency, for the reports from `first` on, of which those before `split` come from the windows. */
  pickColumn(stored: number[], later: number[], first: number, split: number): Float32Array {
    const values = new Float32Array(this.reportCount - first);
    for (let row = first; row < this.reportCount; row++) {
      values[row - first] = (row < split ? stored : later)[this.#origins[row]];
    }
    return values;
  }

  addAction(columns: Columns<ActionValues>, row: number, day: Day, targetRow: number): PastAction {
    if (this.#actionCount === this.#actions.length) {
      this.#actions.push({ day, target: 'unit', targetId: '', verb: 'add', oldValue: NaN, newValue: NaN });
    }
    const action = this.#actions[this.#actionCount++];
    action.day = day;
    action.target = TARGETS[columns.target[targetRow]];
    action.targetId = columns.targetId[targetRow];
    action.verb = VERBS[columns.verb[row]];
    action.oldValue = columns.oldValue[row];
    action.newValue = columns.newValue[row];
    return action;
  }
}
