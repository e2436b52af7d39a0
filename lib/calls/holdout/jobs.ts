/** Runs the optional experiment on calls, in which a random share of those worth a call is kept off the list. */
import { randomUUID } from 'node:crypto';
import { chunk } from 'es-toolkit';
import { formatDay } from '../../base/day.ts';
import { drawLot } from '../../base/statistics/random-draw.ts';
import { listClosedRanges } from '../../ingest/days/store.ts';
import { decideOnce } from '../../platform/clickhouse/decisions.ts';
import { loadReportingCurrency } from '../../platform/clickhouse/reporting-currency.ts';
import type { Context } from '../../platform/process/context.ts';
import { loadDailyTotals } from '../history/store.ts';
import type { CallRun } from '../model/store.ts';
import { type CallEffect, type CallTrial, measureCallEffect, TRIAL_DAYS } from './effect.ts';
import { insertTrials, listEntrants, listTrials } from './store.ts';

/**
 * Draws an arm for each advertiser that is new to the list. It runs just before the latest list is shown, so nobody is
 * seen before the draw. Units of one advertiser affect each other, so a list of units has no holdout.
 */
export async function enrolInTrials({ store, settings }: Context, run: CallRun): Promise<void> {
  const share = settings.callHoldout;
  if (share === 0 || run.level !== 'advertiser') return;
  const entrants = await listEntrants(store, run);
  if (entrants.length === 0) return;
  const salt = await decideOnce(store, 'call-salt', randomUUID());
  const trials = entrants.map((entrant) => ({
    ...entrant,
    source: run.source,
    as_of: formatDay(run.day),
    held_out: drawLot(salt, entrant.advertiser_id, run.day) < share,
    holdout_share: share,
  }));
  await insertTrials(store, trials);
}

const TRIALS_PER_QUERY = 500;

export async function loadCallEffect({ store }: Context): Promise<CallEffect> {
  const trials: CallTrial[] = [];
  for (const { source, last } of await listClosedRanges(store)) {
    for (const batch of chunk(await listTrials(store, source), TRIALS_PER_QUERY)) {
      const ids = [...new Set(batch.map(({ advertiser_id }) => advertiser_id))];
      const range = { from: batch[0].day + 1, through: batch[batch.length - 1].day + TRIAL_DAYS };
      const totals = await loadDailyTotals(store, { source, level: 'advertiser', ids }, range, ['cost']);
      for (const trial of batch) {
        const start = trial.day + 1 - range.from;
        const costs = totals[ids.indexOf(trial.advertiser_id)].cost.slice(start, start + TRIAL_DAYS);
        trials.push(trial.day + TRIAL_DAYS <= last ? { ...trial, costs } : trial);
      }
    }
  }
  return measureCallEffect(trials, await loadReportingCurrency(store));
}
