/** Whole models, fitted on simulated markets. The seeds here are not those that the model was tuned on. */
import { sumBy } from 'es-toolkit';
import { describe, expect, it } from 'vitest';
import { auc } from '../../../lib/base/statistics/auc.ts';
import { calibrationError } from '../../../lib/base/statistics/calibration-error.ts';
import { cumulativeGain } from '../../../lib/base/statistics/lift.ts';
import { whatIf } from '../../../lib/churn/explain/what-if.ts';
import { INDICATOR_LABELS, INDICATORS, isPrice } from '../../../lib/churn/features/indicators.ts';
import { predictWindows } from '../../../lib/churn/model/predict.ts';
import { defaultSettings } from '../../../lib/churn/model/settings.ts';
import { predictRisks, scoreWindows } from '../../../lib/churn/scoring/score-windows.ts';
import { fit } from '../../../lib/churn/training/fit.ts';
import { fitModel, MIN_STEPS_PER_THREAD } from '../../../lib/churn/training/fit-in-parallel.ts';
import { trainSnapshots } from '../../../lib/churn/training/train-network.ts';
import { buildLabelledWindows, buildWindows } from '../../../lib/churn/windows/windows.ts';
import { GOAL_WEIGHTS, GOALS } from '../../../lib/simulator/advertisers/intents.ts';
import { DEFAULT_START, Marketplace } from '../../../lib/simulator/advertisers/marketplace.ts';
import { simulatedMarket, toMarket } from '../../support/market.ts';

const settings = defaultSettings();
const CUTOFF = DEFAULT_START + 79;
const stillSpending = (market) =>
  buildLabelledWindows([market], settings, CUTOFF, CUTOFF + 20).filter((window) => window.stillSpending);

describe('on a market with hidden intents', async () => {
  const marketplace = new Marketplace({ advertisers: 600, seed: 11 });
  const market = toMarket(marketplace.run(101));
  const windows = stillSpending(market);
  const churned = windows.map((window) => window.positive);
  const model = JSON.parse(JSON.stringify(await fitModel([market], settings, CUTOFF)));
  const scores = scoreWindows(model, 'm', windows);

  it('ranks units that still spend better than their cost does, with calibrated risks', () => {
    const risks = scores.map((score) => score.churn_risk);
    expect(auc(risks, churned)).toBeGreaterThan(
      auc(
        windows.map(({ cost }) => -cost),
        churned,
      ) + 0.1,
    );
    expect(calibrationError(risks, churned)).toBeLessThan(0.02);
    expect(model.weak).toBe(false);
  });

  it('catches more lost spend than calling the biggest spenders does', () => {
    const lost = windows.map((window) => window.lostSpend);
    expect(
      cumulativeGain(
        scores.map((score) => score.spend_at_risk),
        lost,
      ),
    ).toBeGreaterThan(
      cumulativeGain(
        windows.map(({ cost }) => cost),
        lost,
      ),
    );
  });

  it.each(GOALS)('tells the advertisers who want %s from the others', (kind) => {
    const kinds = new Map(marketplace.truth().map((truth) => [truth.advertiser_id, truth.kind]));
    const matching = scores.map(({ intent }) =>
      Object.entries(GOAL_WEIGHTS[kind]).reduce((sum, [indicator, weight]) => sum + weight * intent[indicator], 0),
    );
    expect(
      auc(
        matching,
        scores.map((score) => kinds.get(score.advertiser_id) === kind),
      ),
    ).toBeGreaterThan(0.9);
  });

  it('names first, of the indicators that got worse, the one whose return to usual would lower the risk most', () => {
    const named = (score) =>
      INDICATORS.find((indicator) =>
        score.reasons
          .find((reason) => /on its usual|so its/.test(reason))
          ?.match(`(^|so its )${INDICATOR_LABELS[indicator][0]} (up|down|is up)`),
      );
    const risky = [...scores.keys()].filter((row) => scores[row].at_risk && named(scores[row])).slice(0, 100);
    const faithful = risky.filter((row) => {
      const [{ attributions }] = predictWindows(model, [windows[row]], { explain: true });
      const improved = attributions
        .filter(({ column, deviation }) => deviation > 0 !== isPrice(INDICATORS[column]))
        .map(({ column }) => INDICATORS[column]);
      const rivals = INDICATORS.filter(
        (indicator) => indicator === named(scores[row]) || !improved.includes(indicator),
      );
      const risks = rivals.map((indicator) => whatIf(model, windows[row], { [indicator]: 'usual' }).risk);
      return rivals[risks.indexOf(Math.min(...risks))] === named(scores[row]);
    });
    expect(risky).toHaveLength(100);
    expect(faithful.length).toBeGreaterThan(95);
  });

  it('changes nothing in a what-if that multiplies spend by 1, and raises the risk when spend all but stops', () => {
    const row = scores.findIndex(({ churn_risk, still_spending }) => still_spending && churn_risk > 0.01);
    expect(whatIf(model, windows[row], { cost: 1 }).risk).toBeCloseTo(scores[row].churn_risk, 5);
    expect(whatIf(model, windows[row], { cost: 0.05 }).risk).toBeGreaterThan(scores[row].churn_risk);
  });

  it('finds a healthy unit at risk as soon as it is paused', () => {
    const healthy = windows.filter((_, row) => scores[row].churn_risk < 0.01).slice(0, 50);
    const paused = healthy.map((window) => {
      const pause = {
        day: window.asOf + 1,
        target: 'unit',
        targetId: '',
        verb: 'pause',
        oldValue: Number.NaN,
        newValue: Number.NaN,
      };
      const [unit] = window.units;
      return {
        ...window,
        pendingActions: [pause],
        units: [{ ...unit, actions: [...unit.actions.filter(({ day }) => day <= window.asOf), pause] }],
      };
    });
    const live = scoreWindows(model, 'm', paused);
    expect(live.every((score) => score.at_risk && score.reasons[0] === 'paused by its advertiser')).toBe(true);
    expect(live.filter((score) => score.churn_risk > 0.1).length).toBeGreaterThan(40);
  });

  it('does as well on ids that it has never seen', () => {
    const renamed = windows.map((window) => ({ ...window, source: 'elsewhere' }));
    expect(auc(predictRisks(model, renamed).risk, churned)).toBeCloseTo(
      auc(predictRisks(model, windows).risk, churned),
      2,
    );
  });
});

it('finds no intent once the intents are shuffled out of the market', async () => {
  const market = simulatedMarket({ advertisers: 400, seed: 11, shuffleIntents: true }, 80);
  const model = await fitModel([market], settings, CUTOFF);
  const scores = scoreWindows(model, 'm', buildWindows(market, CUTOFF, settings));
  expect(model.intent.found).toBe(false);
  expect(scores.flatMap((score) => Object.values(score.intent).filter(Boolean))).toEqual([]);
  expect(scores.flatMap((score) => score.reasons.filter((reason) => reason.includes('sensitive')))).toEqual([]);
});

describe('on a small market', () => {
  const { reports } = new Marketplace({ advertisers: 130, seed: 12 }).run(101);
  const costOnly = toMarket({
    reports: reports.map(({ date, unit_id, cost, reported_at }) => ({ date, unit_id, cost, reported_at })),
  });
  const windows = buildLabelledWindows([costOnly], settings, CUTOFF, CUTOFF + 20);
  const aucOf = (model) =>
    auc(
      predictRisks(model, windows).risk,
      windows.map((window) => window.positive),
    );

  it('learns from cost alone, and gives the same model on one thread as on several', async () => {
    const model = await fitModel([costOnly], settings, CUTOFF);
    expect(aucOf(model)).toBeGreaterThan(0.85);
    expect(model.indicators).toEqual(['cost']);
    const onOneThread = await fit([costOnly], settings, CUTOFF, async (plans) => {
      expect(sumBy(plans[0].schedules, ({ steps }) => steps)).toBeGreaterThan(MIN_STEPS_PER_THREAD);
      return plans.map((plan) => trainSnapshots(plan));
    });
    expect(onOneThread).toEqual(model);
  });

  it("learns in the paper's form", async () => {
    expect(aucOf(await fitModel([costOnly], { ...settings, form: 'paper' }, CUTOFF))).toBeGreaterThan(0.85);
  });

  it('says how much is needed when there is too little', async () => {
    await expect(fitModel([costOnly], settings, DEFAULT_START + 14)).rejects.toThrow(
      /needs 20 closed days .* there are 15/,
    );
    await expect(fitModel([costOnly], { ...settings, epsilon: 1e6 }, CUTOFF)).rejects.toThrow(/lower --epsilon/);
    await expect(fitModel([simulatedMarket({ advertisers: 3 }, 25)], settings, DEFAULT_START + 24)).rejects.toThrow(
      /needs 10 units that churned/,
    );
  });
});
