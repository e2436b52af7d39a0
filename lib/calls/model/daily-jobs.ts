/** The daily job, which scores each day's advertisers as it closes, and again when what they rest on changes. */
import { type Day, formatDay } from '../../base/day.ts';
import { scoreDueDays } from '../../churn/scoring/daily-jobs.ts';
import { loadRevision } from '../../ingest/days/revision-store.ts';
import { listClosedRanges, listDays } from '../../ingest/days/store.ts';
import { putState, readState } from '../../platform/clickhouse/key-value.ts';
import type { ServiceContext } from '../../platform/process/service.ts';
import type { RecurringJob } from '../../platform/queue/job.ts';
import { loadChampionId } from '../../registry/store.ts';
import { CALL_MODEL } from './card.ts';
import { ensureCallScores, shareCallPass } from './jobs.ts';
import { toFallSettings } from './settings.ts';
import { retrainCalls } from './training-jobs.ts';

interface Checkpoint {
  day: Day;
  /** It changes with the reports, the champion and the settings. */
  version: string;
}

/** After a long pause, older days than this are left to be scored on demand. It is too late to call about them. */
const MAX_CATCH_UP_DAYS = 14;

async function scoreDueCalls(context: ServiceContext): Promise<void> {
  const { store } = context;
  const champion = await loadChampionId(store, CALL_MODEL);
  for (const { source, last } of await listClosedRanges(store)) {
    const key = `daily/calls/${source}`;
    const [checkpoint, revision] = await Promise.all([readState<Checkpoint>(store, key), loadRevision(store, source)]);
    const version = JSON.stringify([revision, champion, toFallSettings(context.settings)]);
    if (revision === undefined || (checkpoint?.day === last && checkpoint.version === version)) continue;
    // The rule raises no alerts, so without a model only the last day is worth scoring.
    const done = champion && checkpoint ? Math.max(checkpoint.day, last - MAX_CATCH_UP_DAYS) : last;
    for (const { day, state } of await listDays(store, source)) {
      if (state !== 'closed' || day < Math.min(done + 1, last) || day > last) continue;
      const { model } = await ensureCallScores(context, { source, day });
      context.log.info({ source, day: formatDay(day), model }, 'calls scored');
    }
    await putState(store, key, { day: last, version });
    context.wake('call-alerts');
  }
}

/** One job scores the units and then the calls, so that the two can share a pass. If one fails, the other still runs. */
const scoreUnitsAndCalls = (context: ServiceContext): Promise<void> =>
  scoreDueDays(context, shareCallPass(context)).finally(() => scoreDueCalls(context));

export const callModelJobs: RecurringJob[] = [
  { name: 'score-days', service: 'scorer', everySeconds: 1, run: scoreUnitsAndCalls },
  { name: 'retrain-calls', service: 'trainer', everySeconds: 2, run: retrainCalls },
];
