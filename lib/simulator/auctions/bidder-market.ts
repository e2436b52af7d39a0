/**
 * An auction market whose bidders react. A manual bidder keeps its bid, a budget bidder is paced to spend its daily
 * budget, and a target bidder holds its return on spend. Each runs a feedback controller on its own results as they come
 * in. None of this is shared with the replay that training uses, so the market can show where that replay is wrong.
 */
import { randomLogNormal } from 'd3-random';
import type { AuctionRequest, Candidate, Winner } from '../../../schemas/generated.ts';
import { gsp, type Mechanism, runAuction } from '../../auction/mechanism/mechanism.ts';
import { type AuctionMetrics, METRICS, mapMetrics } from '../../auction/metrics.ts';
import { clampMagnitude } from '../../base/numbers.ts';
import { seededRandom } from '../../base/random.ts';
import { createBiasedMarket, createUnits, toFourDigits } from './biased-market.ts';
import type { AuctionMarket } from './market.ts';

type Strategy = 'manual' | 'budget' | 'target';

export interface BidderMarket extends AuctionMarket {
  /** Puts the bidders' current bids and budgets on a request, in place of those that it has. */
  placeBids(request: AuctionRequest): AuctionRequest;
  observe(request: AuctionRequest, winners: Winner[]): void;
  /** Returns a copy with budgets and controllers of its own, which are in proportion to the requests that it is given. */
  fork(): BidderMarket;
}

interface BidderMarketOptions {
  /** How far off the predicted rates are. The default puts click and conversion rates about 30% off. */
  bias?: number;
  errorsBy?: 'category' | 'segment';
  /** The units take these strategies in turn. */
  strategies?: Strategy[];
  /** Whether the requests say each ad's `bid_strategy`. */
  labelled?: boolean;
  /** The users, ads and true rates. By default, a biased market of 240 units. */
  traffic?: AuctionMarket;
}

interface Bidder {
  strategy: Strategy;
  /** The bid, as a share of the sales that a click is expected to bring. */
  bidShare: number;
  dailyBudget: number;
  budgetLeft: number;
  targetReturn: number;
  usualHourlySpend: number;
  /** These two are counted since the controller last ran. */
  spend: number;
  sales: number;
}

const REQUESTS_PER_HOUR = 500;
const HOURS_PER_DAY = 24;
/** The simulated requests are a sample of the traffic. Budgets are charged the expected cost of all that one stands for. */
const TRAFFIC_PER_REQUEST = 1000;
const CALIBRATION_HOURS = 24;
const PACING_GAIN = 0.05;
const TARGET_GAIN = 0.15;
const MAX_HOURLY_ERROR = 3;
const MAX_BID_SHARE = 3;
/** Bidders that are not paced have a budget too, of this many times their usual spend. */
const SPARE_BUDGET_RATIO = 3;
const MIN_DAILY_BUDGET = 50;
/** A manual bidder does not know each user's conversion rate, and bids on this one. */
const TYPICAL_CONVERSION_RATE = 0.07;
const TYPICAL_BID_SHARE = 0.25;
const TYPICAL_PRICE = 50;

/** The expected outcomes of one shown ad, at its true rates. */
function expectOutcomes(
  market: AuctionMarket,
  request: AuctionRequest,
  { unit_id, slot, cpc }: Winner,
): AuctionMetrics {
  const truth = market.truth(request, request.candidates.find((ad) => ad.unit_id === unit_id) as Candidate);
  const clicks = truth.click * (request.slot_weights?.[slot - 1] ?? 1);
  const conversions = clicks * truth.conversion;
  return { rpm: clicks * cpc, ctr: clicks, acr: clicks * truth.cart, cvr: conversions, gpm: conversions * truth.sale };
}

/** One step of an integral controller. Pacing aims to spend what is left evenly over the rest of the day. */
function adjustBid(bidder: Bidder, hoursLeft: number): void {
  const { strategy, spend, sales, budgetLeft, targetReturn, usualHourlySpend } = bidder;
  const allowed = strategy === 'budget' ? (budgetLeft + spend) / hoursLeft : sales / targetReturn;
  const error = clampMagnitude((allowed - spend) / usualHourlySpend, MAX_HOURLY_ERROR);
  const gain = { manual: 0, budget: PACING_GAIN, target: TARGET_GAIN }[strategy];
  bidder.bidShare = Math.min(MAX_BID_SHARE, bidder.bidShare * Math.exp(gain * error));
  bidder.spend = 0;
  bidder.sales = 0;
  if (hoursLeft === 1) bidder.budgetLeft = bidder.dailyBudget;
}

function runBidders(
  traffic: AuctionMarket,
  getBidder: (ad: Candidate) => Bidder,
  labelled: boolean,
): Pick<BidderMarket, 'placeBids' | 'observe'> {
  return {
    placeBids: (request) => ({
      ...request,
      candidates: request.candidates.map((ad) => {
        const { strategy, bidShare, budgetLeft } = getBidder(ad);
        const conversionRate = (strategy !== 'manual' && ad.pcvr) || TYPICAL_CONVERSION_RATE;
        return {
          ...ad,
          bid: toFourDigits(bidShare * conversionRate * (ad.item_price ?? TYPICAL_PRICE)),
          budget_left: Math.round(100 * budgetLeft) / 100,
          bid_strategy: labelled ? strategy : null,
        };
      }),
    }),
    observe(request, winners) {
      for (const winner of winners) {
        const bidder = getBidder(request.candidates.find((ad) => ad.unit_id === winner.unit_id) as Candidate);
        const { rpm, gpm } = expectOutcomes(traffic, request, winner);
        bidder.spend += TRAFFIC_PER_REQUEST * rpm;
        bidder.sales += TRAFFIC_PER_REQUEST * gpm;
        bidder.budgetLeft = Math.max(0, bidder.budgetLeft - TRAFFIC_PER_REQUEST * rpm);
      }
    },
  };
}

/** Each bidder's budget and target are what it spends and earns in a first day under GSP, with its opening bid. */
export function createBidderMarket(seed: number, options: BidderMarketOptions = {}): BidderMarket {
  const { bias = 0.3, errorsBy, strategies = ['manual', 'budget', 'target'], labelled = true } = options;
  const { traffic = createBiasedMarket(seed, { bias, errorsBy, units: createUnits(240, 80) }) } = options;
  const random = seededRandom(seed, 4);
  const vary = randomLogNormal.source(random)(0, 0.25);

  function createMarket(bidders: Map<string, Bidder>, requestsSoFar: number): BidderMarket {
    let requests = requestsSoFar;
    function getBidder({ unit_id, item_price }: Candidate): Bidder {
      const bidder = bidders.get(unit_id) ?? {
        strategy: strategies[bidders.size % strategies.length],
        // Dearer items have thinner margins.
        bidShare: TYPICAL_BID_SHARE * Math.sqrt(TYPICAL_PRICE / (item_price ?? TYPICAL_PRICE)) * vary(),
        dailyBudget: Infinity,
        budgetLeft: Infinity,
        targetReturn: 1,
        usualHourlySpend: 1,
        spend: 0,
        sales: 0,
      };
      if (!bidders.has(unit_id)) bidders.set(unit_id, bidder);
      return bidder;
    }
    const { placeBids, observe } = runBidders(traffic, getBidder, labelled);
    return {
      truth: traffic.truth,
      request: (id, source) => placeBids(traffic.request(id, source)),
      placeBids,
      observe(request, winners) {
        observe(request, winners);
        requests++;
        if (requests <= 0 || requests % REQUESTS_PER_HOUR > 0) return;
        const hour = (requests / REQUESTS_PER_HOUR - 1) % HOURS_PER_DAY;
        for (const bidder of bidders.values()) adjustBid(bidder, HOURS_PER_DAY - hour);
      },
      fork: () => createMarket(structuredClone(bidders), requests),
    };
  }

  const bidders = new Map<string, Bidder>();
  const calibrationRequests = CALIBRATION_HOURS * REQUESTS_PER_HOUR;
  // The clock starts below zero, where no controller runs.
  const market = createMarket(bidders, -calibrationRequests);
  for (let count = 0; count < calibrationRequests; count++) {
    const request = market.request('', random);
    market.observe(request, runAuction(gsp(), request).winners);
  }
  for (const bidder of bidders.values()) {
    const { strategy, spend, sales } = bidder;
    const dailySpend = Math.max(MIN_DAILY_BUDGET, (spend * HOURS_PER_DAY) / CALIBRATION_HOURS);
    bidder.usualHourlySpend = dailySpend / HOURS_PER_DAY;
    bidder.dailyBudget = strategy === 'budget' ? dailySpend : SPARE_BUDGET_RATIO * dailySpend;
    bidder.budgetLeft = bidder.dailyBudget;
    bidder.targetReturn = sales / spend || 1 / bidder.bidShare;
    bidder.spend = 0;
    bidder.sales = 0;
  }
  return market;
}

/**
 * Runs a copy of the market under a mechanism, and returns its expected metrics per request over the last two thirds of
 * the requests. The first third lets the bidders settle. Six days, which are 72,000 requests, are enough.
 */
export function measureSettled(market: BidderMarket, mechanism: Mechanism, requests: AuctionRequest[]): AuctionMetrics {
  const copy = market.fork();
  const first = Math.floor(requests.length / 3);
  const totals = mapMetrics(() => 0);
  requests.forEach((drawn, index) => {
    const request = copy.placeBids(drawn);
    const { winners } = runAuction(mechanism, request);
    copy.observe(request, winners);
    for (const winner of index < first ? [] : winners) {
      const outcomes = expectOutcomes(market, request, winner);
      for (const metric of METRICS) totals[metric] += outcomes[metric];
    }
  });
  return mapMetrics((metric) => totals[metric] / (requests.length - first));
}
