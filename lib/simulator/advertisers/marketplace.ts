/** A simulated marketplace that yields a day of reports and actions at a time, and knows the truth behind them. */
import type { Action, Report } from '../../../schemas/generated.ts';
import { type Day, formatDay, parseDay } from '../../base/day.ts';
import { type Advertiser, createAdvertiser } from './advertiser.ts';
import { type DayContext, MAX_RESTATEMENT_DAYS, receiveCoupon, simulateAdvertiserDay } from './behaviour.ts';
import { computeConditions, TAGS } from './environment.ts';
import type { Episode } from './episodes.ts';
import { GOALS, type Goal } from './intents.ts';
import { Sampler } from './sampler.ts';
import { applyInventory, computeUtility } from './tuning.ts';
import { RATE_NAMES } from './unit.ts';

export interface MarketplaceOptions {
  /** How many there are on the first day, each with about three units. Newcomers roughly replace those who leave. */
  advertisers: number;
  seed?: number;
  start?: Day;
  /** Draws a new intent for everyone each day, as a control: results still matter, but there is no intent to find. */
  shuffleIntents?: boolean;
  /** The day of a concept drift. From then on prices are higher, breaks are commoner, and other things make advertisers leave. */
  changeOn?: Day;
  /** Simulates only every `count`th advertiser, exactly as in the whole market, so that any size fits in memory. */
  shard?: { index: number; count: number };
}

export interface SimulatedRecords {
  /** A restatement has an earlier `date`. `reported_at` is the last second of the day on which a version came. */
  reports: Report[];
  /** In order of time within each unit. */
  actions: Action[];
}

export interface AdvertiserTruth {
  advertiser_id: string;
  /** The largest part of its intent. GOAL_WEIGHTS has each goal's indicators. */
  kind: Goal;
  intent: Record<Goal, number>;
  responds_to_coupons: boolean;
  is_whale: boolean;
  has_monthly_cap: boolean;
  /** Each time that it, or one of its units, stopped or spent less, in the order in which they were decided. */
  episodes: Episode[];
}

export interface CandidateTag {
  tag: string;
  pctr: number;
  pcvr: number;
  /** The predicted cost of a click. */
  pcost: number;
  /** Hidden from the product: how well the tag's true rates serve the advertiser's intent. */
  utility: number;
}

export const DEFAULT_START: Day = parseDay('2026-01-01');

/** The daily number of newcomers, as a share of the first day's advertisers. */
const ARRIVAL_RATE = 0.003;

export class Marketplace {
  /** The day that the next step simulates. */
  day: Day;
  readonly #options: Required<MarketplaceOptions>;
  readonly #present = new Map<string, Advertiser>();
  readonly #episodes = new Map<string, Episode[]>();
  #arrived = 0;

  constructor({
    advertisers,
    seed = 1,
    start = DEFAULT_START,
    shuffleIntents = false,
    changeOn = Infinity,
    shard = { index: 0, count: 1 },
  }: MarketplaceOptions) {
    this.#options = { advertisers, seed, start, shuffleIntents, changeOn, shard };
    this.day = start;
  }

  /** Simulates one day. */
  step(): SimulatedRecords {
    const { advertisers, seed, start, shuffleIntents, changeOn } = this.#options;
    const day = this.day++;
    const arrived = Math.floor(advertisers * (1 + ARRIVAL_RATE * (day - start)));
    for (const advertiser of this.#createAdvertisers(this.#arrived, arrived)) {
      this.#present.set(advertiser.id, advertiser);
      this.#episodes.set(advertiser.id, advertiser.episodes);
    }
    this.#arrived = arrived;

    const hasDrifted = day >= changeOn;
    const conditions = { day, date: formatDay(day), hasDrifted, ...computeConditions(seed, day, hasDrifted) };
    const today: DayContext = { ...conditions, seed, shuffleIntents, reports: [], actions: [] };
    for (const advertiser of this.#present.values()) {
      simulateAdvertiserDay(today, advertiser, day === start);
      const neverPays = advertiser.unpaid.until === Infinity && day > advertiser.unpaid.from + MAX_RESTATEMENT_DAYS;
      if (neverPays || (advertiser.isLeaving && advertiser.units.length === 0)) this.#present.delete(advertiser.id);
    }
    return { reports: today.reports, actions: today.actions };
  }

  /** Simulates the next `days` days, and returns their records together. */
  run(days: number): SimulatedRecords {
    const steps = Array.from({ length: days }, () => this.step());
    return { reports: steps.flatMap((step) => step.reports), actions: steps.flatMap((step) => step.actions) };
  }

  /** The coupon takes effect from the next step. Returns whether it was redeemed, which all who have not left do. */
  giveCoupon(advertiserId: string, amount: number): boolean {
    const advertiser = this.#present.get(advertiserId);
    if (advertiser) receiveCoupon(advertiser, amount, this.day);
    return advertiser !== undefined;
  }

  /** Lists every advertiser so far, including those who left, with the traits that they arrived with. */
  truth(): AdvertiserTruth[] {
    return this.#createAdvertisers(0, this.#arrived).map(({ id, intent, respondsToCoupons, isWhale, cap }) => ({
      advertiser_id: id,
      kind: GOALS[intent.indexOf(Math.max(...intent))],
      intent: Object.fromEntries(GOALS.map((goal, index) => [goal, intent[index]])) as Record<Goal, number>,
      responds_to_coupons: respondsToCoupons,
      is_whale: isWhale,
      has_monthly_cap: cap !== null,
      episodes: this.#episodes.get(id) ?? [],
    }));
  }

  /** Predicts every tag's rates for this unit as a platform would, with some error. A unit that has gone gets none. */
  candidateTags(unitId: string): CandidateTag[] {
    const advertiser = this.#present.get(unitId.split('-')[0]);
    const unit = advertiser?.units.find(({ id }) => id === unitId);
    if (!advertiser || !unit) return [];
    const sampler = new Sampler(this.#options.seed, advertiser.number, -1, unit.number);
    return TAGS.map((tag) => {
      const rates = applyInventory(tag, unit.baseRates);
      for (const name of RATE_NAMES) rates[name] *= sampler.logNormal(0.15);
      const predict = (rate: number): number => rate * sampler.logNormal(0.1);
      const pctr = predict(rates.ctr);
      const pcvr = predict(rates.cvr);
      const pcost = predict(rates.cpc);
      return { tag: tag.id, pctr, pcvr, pcost, utility: computeUtility(advertiser.intent, rates, unit.baseRates) };
    });
  }

  /** Creates this shard's advertisers among the arrivals from index `from` up to but not including `until`. */
  #createAdvertisers(from: number, until: number): Advertiser[] {
    const { seed, shard } = this.#options;
    const created: Advertiser[] = [];
    const first = shard.index + shard.count * Math.ceil((from - shard.index) / shard.count);
    for (let index = first; index < until; index += shard.count) {
      created.push(createAdvertiser(index + 1, new Sampler(seed, index + 1)));
    }
    return created;
  }
}
