/** Monitors the scores that were made without hindsight: for drift at once, and for accuracy when their labels mature. */
import { raiseAlerts } from '../../alerts/jobs.ts';
import { type Day, formatDay, parseDay } from '../../base/day.ts';
import { listClosedRanges } from '../../ingest/days/store.ts';
import { listState, putState } from '../../platform/clickhouse/key-value.ts';
import type { Context } from '../../platform/process/context.ts';
import { workerClient } from '../../platform/process/workers.ts';
import { listRunsWithoutHindsight, loadRisks, type ScoringRun } from '../scoring/store.ts';
import type { churnTasks } from '../tasks.ts';
import { loadChurnModel, loadSample } from '../training/store.ts';
import { HISTORY_DAYS } from '../windows/history.ts';
import { listTransferables } from '../windows/unpack.ts';
import { DRIFT_DAYS } from './drift.ts';
import {
  buildDriftAlert,
  type Finding,
  findDecay,
  findDrift,
  type MonitorReport,
  seriesKey,
  startsEpisode,
} from './report.ts';

const runInWorker = workerClient<typeof churnTasks>();

const MAX_SAMPLE_UNITS = 10_000;

/** After a long stop, the monitor catches up on this many days and skips the rest. */
const MAX_BACKLOG_DAYS = 60;

const REPORTS = 'watch/';

/** Lists the reports, newest day first. */
export async function listMonitorReports({ store }: Context): Promise<MonitorReport[]> {
  return (await listState<MonitorReport>(store, REPORTS)).sort((a, b) => b.day.localeCompare(a.day));
}

/** Adds the finding to the report's alarms, and raises an alert if it starts an episode. */
async function recordFinding(context: Context, report: MonitorReport, finding: Finding, day: Day): Promise<void> {
  report.alarms.push(formatDay(day));
  if (!startsEpisode(await listMonitorReports(context), report, day)) return;
  await raiseAlerts(context, [buildDriftAlert(report, finding, day, context.settings.timeZone)]);
}

/** Starts a run's report by comparing its day with the day four weeks earlier. */
async function checkDrift(context: Context, run: ScoringRun): Promise<MonitorReport> {
  const { level, task, source, day } = run;
  const model = await loadChurnModel(context.store, run.model);
  const from = day + 1 - DRIFT_DAYS - model.settings.window - HISTORY_DAYS;
  const markets = await loadSample(context.store, run, { from, through: day }, MAX_SAMPLE_UNITS);
  const transfer = markets.flatMap(listTransferables);
  const shifts = await runInWorker('detectDrift', { markets, day, model }, { transfer });
  const ripe_on = formatDay(day + model.settings.horizon);
  const report = { level, task, source, day: formatDay(day), ripe_on, model: run.model, shifts, alarms: [] };
  const finding = findDrift(shifts);
  if (finding) await recordFinding(context, report, finding, day);
  return report;
}

/** Adds the real accuracy of the run's stored scores to its report. */
async function checkAccuracy(context: Context, run: ScoringRun, report: MonitorReport): Promise<void> {
  const { store } = context;
  const model = await loadChurnModel(store, run.model);
  const { settings } = model;
  const from = run.day + 1 - settings.window - HISTORY_DAYS;
  const through = run.day + settings.horizon;
  const markets = await loadSample(store, run, { from, through }, MAX_SAMPLE_UNITS);
  const transfer = markets.flatMap(listTransferables);
  const labels = await runInWorker('labelDay', { markets, through, settings }, { transfer });
  const unitIds = labels.map(({ unitId }) => unitId);
  const risks = await loadRisks(store, run, unitIds);
  const labelledScores = labels
    .filter(({ unitId }) => risks.has(unitId))
    .map((label) => ({ ...label, risk: risks.get(label.unitId) as number }));
  report.accuracy = await runInWorker('computeAccuracyByGroup', labelledScores);
  const finding = findDecay(report.accuracy.still_spending, model);
  if (finding) await recordFinding(context, report, finding, through);
}

/** Runs the checks that are due. A report is saved after its alerts, so a job that is killed loses none. */
export async function monitorModels(context: Context): Promise<void> {
  const { store } = context;
  const reports = await listMonitorReports(context);
  const saved = new Map(reports.map((report) => [`${seriesKey(report)}/${report.day}`, report]));
  for (const { source, last } of await listClosedRanges(store)) {
    for (const run of await listRunsWithoutHindsight(store, source, last - MAX_BACKLOG_DAYS)) {
      const key = `${seriesKey(run)}/${formatDay(run.day)}`;
      const report = saved.get(key) ?? (await checkDrift(context, run));
      const labelsMatured = !report.accuracy && parseDay(report.ripe_on) <= last;
      // A newer champion may have rescored the day since, but the report stays with the model that it began with.
      if (labelsMatured) await checkAccuracy(context, { ...run, model: report.model }, report);
      if (labelsMatured || !saved.has(key)) await putState(store, REPORTS + key, report);
    }
  }
}
