/** Runs the optional experiment on calls, in which a random share of those worth a call is kept off the list. */
import { randomUUID } from 'node:crypto';
import { chunk } from 'es-toolkit';
import { groupBy } from '../../base/collections.ts';
import { type Day, formatDay } from '../../base/day.ts';
import { drawLot } from '../../base/statistics/random-draw.ts';
import { cacheUntilRevised } from '../../ingest/days/cache-store.ts';
import { listClosedRanges } from '../../ingest/days/store.ts';
import { decideOnce } from '../../platform/clickhouse/decisions.ts';
import { loadReportingCurrency } from '../../platform/clickhouse/reporting-currency.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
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

type TrialKey = { source: string; advertiser_id: string; day: Day };
type Costs = NonNullable<CallTrial['costs']>;

/** Loads each trial's daily spend. The trials of a source must be adjacent, and in order of day. */
async function loadCosts(store: Store, trials: TrialKey[]): Promise<Costs[]> {
  const costs: Costs[] = [];
  for (const [source, ofSource] of groupBy(trials, (trial) => trial.source)) {
    for (const batch of chunk(ofSource, TRIALS_PER_QUERY)) {
      const ids = [...new Set(batch.map(({ advertiser_id }) => advertiser_id))];
      const range = { from: batch[0].day + 1, through: batch[batch.length - 1].day + TRIAL_DAYS };
      const totals = await loadDailyTotals(store, { source, level: 'advertiser', ids }, range, ['cost']);
      for (const { advertiser_id, day } of batch) {
        const start = day + 1 - range.from;
        costs.push(totals[ids.indexOf(advertiser_id)].cost.slice(start, start + TRIAL_DAYS));
      }
    }
  }
  return costs;
}

const cachedCosts = cacheUntilRevised<Costs[]>();

export async function loadCallEffect({ store }: Context): Promise<CallEffect> {
  const finished: Array<CallTrial & TrialKey> = [];
  const running: CallTrial[] = [];
  for (const { source, last } of await listClosedRanges(store)) {
    for (const trial of await listTrials(store, source)) {
      if (trial.day + TRIAL_DAYS <= last) finished.push({ ...trial, source });
      else running.push(trial);
    }
  }
  const keys = finished.map(({ source, advertiser_id, day }) => ({ source, advertiser_id, day }));
  const costs = keys.length > 0 ? await cachedCosts(store, keys, () => loadCosts(store, keys)) : [];
  const measured = finished.map((trial, index) => ({ ...trial, costs: costs[index] }));
  return measureCallEffect([...measured, ...running], await loadReportingCurrency(store));
}
