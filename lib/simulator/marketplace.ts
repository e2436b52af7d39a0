/** A simulated marketplace that yields a day of reports and actions at a time, and knows the truth behind them. */
import type { Action, Report } from '../../schemas/generated.ts';
import { type Day, formatDay, parseDay } from '../base/day.ts';
import { type Advertiser, newAdvertiser } from './advertiser.ts';
import { liveOneDay, receiveCoupon, type Scene } from './behaviour.ts';
import { Dice } from './dice.ts';
import { KINDS, type Kind } from './intents.ts';
import { ratesOn, worth } from './tuning.ts';
import { DRIVERS } from './unit.ts';
import { conditions, TAGS } from './world.ts';

export interface MarketplaceOptions {
  /** How many there are on the first day, each with about three units. Newcomers roughly replace those who leave. */
  advertisers: number;
  seed?: number;
  start?: Day;
  /** Deals everyone a new intent each day: results still matter, but nobody has a preference to be found. */
  shuffleIntents?: boolean;
  /** From this day prices are higher, breaks are commoner, and other things make advertisers leave. */
  changeOn?: Day;
  /** Only every `count`th advertiser, exactly as in the whole market. Shard by shard, any size fits in memory. */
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
  /** The largest part of its intent. CARES has each kind's indicators. */
  kind: Kind;
  intent: Record<Kind, number>;
  responds_to_coupons: boolean;
}

export interface CandidateTag {
  tag: string;
  pctr: number;
  pcvr: number;
  /** Per click. */
  pcost: number;
  /** Hidden from the product: how well the tag's true rates serve the advertiser's intent. */
  worth: number;
}

export const DEFAULT_START: Day = parseDay('2026-01-01');

/** Newcomers a day, for each advertiser of the first day. */
const ARRIVAL_RATE = 0.003;

export class Marketplace {
  /** The day that the next step simulates. */
  day: Day;
  readonly #options: Required<MarketplaceOptions>;
  readonly #present = new Map<string, Advertiser>();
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

  step(): SimulatedRecords {
    const { advertisers, seed, start, shuffleIntents, changeOn } = this.#options;
    const day = this.day++;
    const arrived = Math.floor(advertisers * (1 + ARRIVAL_RATE * (day - start)));
    for (const advertiser of this.#draw(this.#arrived, arrived)) this.#present.set(advertiser.id, advertiser);
    this.#arrived = arrived;

    const changed = day >= changeOn;
    const today = { day, date: formatDay(day), changed, ...conditions(seed, day, changed) };
    const scene: Scene = { ...today, seed, shuffleIntents, reports: [], actions: [] };
    for (const advertiser of this.#present.values()) {
      liveOneDay(scene, advertiser, day === start);
      if (advertiser.leaving && advertiser.units.length === 0) this.#present.delete(advertiser.id);
    }
    return { reports: scene.reports, actions: scene.actions };
  }

  /** The records of the next `days` days together. */
  run(days: number): SimulatedRecords {
    const steps = Array.from({ length: days }, () => this.step());
    return { reports: steps.flatMap((step) => step.reports), actions: steps.flatMap((step) => step.actions) };
  }

  /** Takes effect from the next step. Returns whether it was redeemed, as it is by all who are still there. */
  giveCoupon(advertiserId: string, amount: number): boolean {
    const advertiser = this.#present.get(advertiserId);
    if (advertiser) receiveCoupon(advertiser, amount);
    return advertiser !== undefined;
  }

  /** Everyone so far, those who left included, as they were when they arrived. */
  truth(): AdvertiserTruth[] {
    return this.#draw(0, this.#arrived).map(({ id, intent, respondsToCoupons }) => ({
      advertiser_id: id,
      kind: KINDS[intent.indexOf(Math.max(...intent))],
      intent: Object.fromEntries(KINDS.map((kind, index) => [kind, intent[index]])) as Record<Kind, number>,
      responds_to_coupons: respondsToCoupons,
    }));
  }

  /** Every tag as a platform would predict it for this unit, with some error. None for a unit that has gone. */
  candidateTags(unitId: string): CandidateTag[] {
    const advertiser = this.#present.get(unitId.split('-')[0]);
    const unit = advertiser?.units.find(({ id }) => id === unitId);
    if (!advertiser || !unit) return [];
    const dice = new Dice(this.#options.seed, advertiser.number, -1, unit.number);
    return TAGS.map((tag) => {
      const rates = ratesOn(tag, unit.base);
      for (const driver of DRIVERS) rates[driver] *= dice.factor(0.15);
      const [pctr, pcvr, pcost] = [rates.ctr, rates.cvr, rates.cpc].map((rate) => rate * dice.factor(0.1));
      return { tag: tag.id, pctr, pcvr, pcost, worth: worth(advertiser.intent, rates, unit.base) };
    });
  }

  /** This shard's advertisers among those that arrived `from`th up to `until`th. */
  #draw(from: number, until: number): Advertiser[] {
    const { seed, shard } = this.#options;
    const drawn: Advertiser[] = [];
    const first = shard.index + shard.count * Math.ceil((from - shard.index) / shard.count);
    for (let place = first; place < until; place += shard.count) {
      drawn.push(newAdvertiser(place + 1, new Dice(seed, place + 1)));
    }
    return drawn;
  }
}
