/**
 * Brings the DSPN's view of an advertiser's units into the call list's model.
 *
 * The churn champion has learned what followed every training day, so its scores for those days would leak the labels.
 * A call model therefore has a DSPN of its own, which learns from only the first days and scores only the later ones.
 */
import { sumBy } from 'es-toolkit';
import { argMax, sampleEvenly } from '../../base/collections.ts';
import type { Day } from '../../base/day.ts';
import type { ChurnModel } from '../../churn/model/model.ts';
import { predictWindows } from '../../churn/model/predict.ts';
import { defaultSettings } from '../../churn/model/settings.ts';
import { fit } from '../../churn/training/fit.ts';
import { ignoreTooLittleData } from '../../churn/training/gate.ts';
import { trainMember } from '../../churn/training/train-network.ts';
import type { MarketHistory } from '../../churn/windows/history.ts';
import { buildWindows } from '../../churn/windows/windows.ts';
import type { AdvertiserSeries } from './series.ts';

/** The DSPN learns from this share of the days, and from at least this many. As many again must follow. */
const EARLY_SHARE = 0.35;
const MIN_EARLY_DAYS = 35;

/** It learns from a sample of the advertisers that has about this many units, which bounds its cost. */
const MAX_TRAINING_UNITS = 1500;

function sampleAdvertisers(histories: MarketHistory[]): MarketHistory[] {
  const units = sumBy(histories, ({ advertisers }) => sumBy(advertisers, (advertiser) => advertiser.units.length));
  return histories.map((history) => {
    const count = Math.ceil((history.advertisers.length * MAX_TRAINING_UNITS) / units);
    return { ...history, advertisers: sampleEvenly(history.advertisers, count) };
  });
}

/** Returns undefined if the history is too short or too thin to spare those days. */
export async function fitEarlyChurnModel(histories: MarketHistory[], through: Day): Promise<ChurnModel | undefined> {
  const first = Math.min(...histories.map(({ calendar }) => calendar.first));
  const days = through + 1 - first;
  if (days < 2 * MIN_EARLY_DAYS) return undefined;
  const last = first + Math.max(MIN_EARLY_DAYS, Math.round(EARLY_SHARE * days)) - 1;
  // Only the ranks of its outputs are used, so one network can stand in for the ensemble and its validation.
  const model = await fit(sampleAdvertisers(histories), defaultSettings(), last, async (plans) => {
    const member = trainMember(plans[0]);
    return plans.map(() => member);
  }).catch(ignoreTooLittleData);
  return model && { ...model, members: model.members.slice(0, 1) };
}

/** Sets `churn` on the series of one source and day, unless the DSPN has learned what followed that day. */
export function addChurnInputs(everyone: AdvertiserSeries[], model: ChurnModel | undefined): void {
  if (!model || everyone.length === 0 || everyone[0].timeline.asOf < model.trainedThrough) return;
  // The longest timeline is the market's own, with no advertiser's held days taken out.
  const { asOf, calendar } = argMax(everyone, ({ timeline }) => timeline.days.length).timeline;
  const advertisers = [...new Set(everyone.map(({ advertiser }) => advertiser))];
  const owners = new Map(everyone.flatMap((series) => series.units.map(({ history }) => [history.id, series])));
  const windows = buildWindows({ source: '', calendar, advertisers }, asOf, model.settings, asOf, (id) =>
    owners.has(id),
  );
  let row = 0;
  for (const { risk, spendAtRisk, satisfaction } of predictWindows(model, windows)) {
    const { unitId, cost } = windows[row++];
    const series = owners.get(unitId) as AdvertiserSeries;
    series.churn ??= { cost: 0, risk: 0, spendAtRisk: 0, satisfaction: 0 };
    series.churn.cost += cost;
    series.churn.risk += cost * risk;
    series.churn.spendAtRisk += spendAtRisk;
    series.churn.satisfaction += cost * satisfaction;
  }
}
