/** What a simulated auction market provides, and the logs and user responses that follow from one. */
import type { AuctionLog, AuctionRequest, Candidate, ShownAd, Winner } from '../../../schemas/generated.ts';
import { gsp, type Mechanism, runAuction } from '../../auction/mechanism/mechanism.ts';
import type { Outcome } from '../../auction/mechanism/response-model.ts';
import { createScenarios, type Scenario } from '../../auction/training/equilibrium.ts';
import { replayWithRates } from '../../auction/training/replay.ts';
import { type Random, seededRandom } from '../../base/random.ts';

export interface AuctionMarket {
  /** Draws a request, as the ad server would send it. */
  request(id: string, random: Random): AuctionRequest;
  /** An ad's true rates, which the product can learn only from feedback. */
  truth(request: AuctionRequest, ad: Candidate): Record<Outcome, number>;
  /** Tells the bidders the result of an auction. A market whose bidders never react has no need of it. */
  observe?(request: AuctionRequest, winners: Winner[]): void;
}

/** Draws what the user does with each ad that is shown. */
export function simulateResponses(
  market: AuctionMarket,
  request: AuctionRequest,
  winners: Winner[],
  random: Random,
): ShownAd[] {
  return winners.map(({ unit_id, slot, cpc }) => {
    const truth = market.truth(request, request.candidates.find((ad) => ad.unit_id === unit_id) as Candidate);
    const clicked = random() < truth.click * (request.slot_weights?.[slot - 1] ?? 1);
    const carted = clicked && random() < truth.cart;
    const converted = clicked && random() < truth.conversion;
    return { unit_id, slot, cpc, clicked, carted, converted, gmv: converted ? truth.sale : 0 };
  });
}

interface LogOptions {
  seed?: number;
  mechanism?: Mechanism;
  /** In milliseconds since 1970. The logs are spread evenly from the start up to the end. */
  start?: number;
  end?: number;
}

/** Runs auctions through a mechanism, by default GSP, and yields their logs with the users' responses. */
export function* simulateAuctionLogs(
  market: AuctionMarket,
  count: number,
  options: LogOptions = {},
): Generator<AuctionLog> {
  const { seed = 1, mechanism = gsp(), start = Date.UTC(2026, 0, 1), end = start + 1000 * count } = options;
  const random = seededRandom(seed, 3);
  for (let index = 0; index < count; index++) {
    const request = market.request(`r${seed}-${index}`, random);
    const time = new Date(start + ((end - start) * index) / count).toISOString();
    const { winners } = runAuction(mechanism, request);
    market.observe?.(request, winners);
    const shown = simulateResponses(market, request, winners, random);
    yield Object.assign(request, { time, shown });
  }
}

/** Builds a replay of the logs at their true rates, which measures a mechanism without any model's error. */
export function buildTrueScenario(market: AuctionMarket, logs: AuctionLog[]): Scenario {
  const truths = logs.flatMap((log) => log.candidates.map((ad) => market.truth(log, ad)));
  const column = (outcome: Outcome): number[] => truths.map((truth) => truth[outcome]);
  const rates = {
    click: column('click'),
    cart: column('cart'),
    conversion: column('conversion'),
    sale: column('sale'),
  };
  return createScenarios(replayWithRates(logs, rates, (auction, slot) => auction.slot_weights?.[slot] ?? 1))[0];
}
