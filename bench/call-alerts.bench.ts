/**
 * Counts the alerts that a manager of 120 advertisers would get on the simulated market, and how many of them are real
 * trouble by the simulator's own truth. The days that are judged include Black Friday and Christmas.
 */
import { range } from 'es-toolkit';
import { groupBy } from '../lib/base/collections.ts';
import { type Day, formatDay, parseDay } from '../lib/base/day.ts';
import { mean } from '../lib/base/numbers.ts';
import { findActionLoss } from '../lib/calls/alerts/action-loss.ts';
import {
  type Episode,
  findUsualDailySpend,
  hasRecovered,
  isAlarming,
  startsEpisode,
} from '../lib/calls/alerts/plan-alerts.ts';
import { type MarketSeries, summarizeMarket } from '../lib/calls/model/market.ts';
import { type CallScorer, createScorer, scoreCalls } from '../lib/calls/model/score.ts';
import { buildSeries } from '../lib/calls/model/series.ts';
import { toFallSettings } from '../lib/calls/model/settings.ts';
import { trainCallModel } from '../lib/calls/model/train.ts';
import type { MarketHistory } from '../lib/churn/windows/history.ts';
import { Marketplace } from '../lib/simulator/advertisers/marketplace.ts';
import type { Action } from '../schemas/generated.ts';
import { toMarket } from '../test/support/market.ts';
import { compare, type Row } from './harness.ts';

const ADVERTISERS = 600;
const BOOK_SIZE = 120;
const START = parseDay('2026-06-01');
const TRAINING_DAYS = 130;
const LIVE_DAYS = 84;
const RETRAIN_EVERY = 28;
/** An alert may come this many days before the trouble. Trouble with one unit counts for twice as long after it begins. */
const LEAD_DAYS = 7;
/** The rules were developed on seeds 1 and 11, so this market uses another. */
const SEED = 12;

const SETTINGS = toFallSettings({ fallHorizonDays: 28 });

interface Raised {
  id: string;
  day: Day;
  cause: 'score' | 'action';
}

/** An advertiser's history with only the actions that had arrived by `time`. */
function cutAt(history: MarketHistory, id: string, actionsByUnit: Map<string, Action[]>, time: string): MarketHistory {
  const advertisers = history.advertisers
    .filter((advertiser) => advertiser.id === id)
    .map((advertiser) => ({
      ...advertiser,
      units: advertiser.units.map((unit) => {
        const known = actionsByUnit.get(unit.id)?.filter((action) => action.time <= time).length;
        return { ...unit, actions: unit.actions.slice(0, known) };
      }),
    }));
  return { ...history, advertisers };
}

/** Makes the decisions of the live service, day by day and action by action. */
async function replayAlerts(
  history: MarketHistory,
  actions: Action[],
  days: Day[],
): Promise<{ raised: Raised[]; spenders: number }> {
  const actionsByUnit = groupBy(actions, ({ unit_id }) => unit_id);
  const actionsByDay = groupBy(actions, ({ time }) => parseDay(time.slice(0, 10)));
  const episodes = new Map<string, Episode>();
  const raised: Raised[] = [];
  const spenders: number[] = [];
  function raise({ id, day, cause }: Raised, usualDailySpend: number): void {
    if (!startsEpisode(episodes.get(id), day, cause)) return;
    episodes.set(id, { id, count: 0, day, status: 'active', usualDailySpend });
    // As in the service, the first day's alerts are not sent.
    if (day > days[0]) raised.push({ id, day, cause });
  }
  function replayActions(day: Day, market: MarketSeries): void {
    for (const { advertiser_id, time, target } of actionsByDay.get(day) ?? []) {
      if (!advertiser_id || (target !== 'unit' && target !== 'budget')) continue;
      const [series] = buildSeries(cutAt(history, advertiser_id, actionsByUnit, time), day - 1, 'advertiser', SETTINGS);
      const loss = series && findActionLoss(series, market, SETTINGS.horizon);
      if (loss) raise({ id: advertiser_id, day, cause: 'action' }, loss.usualDailySpend);
    }
  }

  let scorer: CallScorer = createScorer(SETTINGS);
  for (const day of days) {
    if ((day - days[0]) % RETRAIN_EVERY === 0) {
      scorer = createScorer(
        SETTINGS,
        (await trainCallModel([{ ...history, level: 'advertiser' }], SETTINGS, day)).model,
      );
    }
    const everyone = buildSeries(history, day, 'advertiser', scorer.settings);
    const market = summarizeMarket(everyone, scorer.settings);
    spenders.push(everyone.length);
    for (const [row, score] of scoreCalls(scorer, everyone, market).entries()) {
      const id = score.advertiser_id;
      const episode = episodes.get(id);
      if (episode && !score.worth_call && hasRecovered(episode, day, everyone[row].daily.cost.toReversed())) {
        episode.status = 'resolved';
      }
      if (isAlarming(score, market)) raise({ id, day, cause: 'score' }, findUsualDailySpend(score, SETTINGS.horizon));
    }
    replayActions(day + 1, market);
  }
  return { raised, spenders: mean(spenders) };
}

export async function measureAlerts(seed: number): Promise<{ perDay: number; troubleShare: number }> {
  const marketplace = new Marketplace({ advertisers: ADVERTISERS, seed, start: START });
  const records = marketplace.run(TRAINING_DAYS + LIVE_DAYS + LEAD_DAYS);
  const days = range(START + TRAINING_DAYS, START + TRAINING_DAYS + LIVE_DAYS);
  const { raised, spenders } = await replayAlerts(toMarket(records), records.actions, days);

  const truth = new Map(marketplace.truth().map(({ advertiser_id, episodes }) => [advertiser_id, episodes]));
  function findCause({ id, day }: Raised): { cause: string; is_trouble: boolean } {
    const current = (truth.get(id) ?? []).filter(({ from, until, unit_id }) => {
      const isOver = until ? until < formatDay(day) : false;
      return from <= formatDay(day + LEAD_DAYS) && !isOver && (!unit_id || from >= formatDay(day - 2 * LEAD_DAYS));
    });
    return current.find(({ is_trouble }) => is_trouble) ?? current[0] ?? { cause: 'nothing', is_trouble: false };
  }
  for (const [kind, alerts] of groupBy(raised, (alert) => `by ${alert.cause}, ${findCause(alert).cause}`)) {
    console.error(`${kind}: ${alerts.length}`);
  }
  return {
    perDay: (raised.length / LIVE_DAYS) * (BOOK_SIZE / spenders),
    troubleShare: mean(raised.map((alert) => findCause(alert).is_trouble)),
  };
}

export default async function (): Promise<Row[]> {
  const { perDay, troubleShare } = await measureAlerts(SEED);
  return [
    ...compare(
      { name: 'Alerts for 120 advertisers (simulated)', unit: 'a day', better: 'lower', goal: 1 },
      { ours: perDay, 'the target': 1 },
    ),
    ...compare(
      { name: 'Alerts that are real trouble (simulated)', unit: 'share', goal: 1 },
      { ours: troubleShare, 'the target': 2 / 3 },
    ),
  ];
}
