/** Offline replay: logged auctions are cleared again under any mechanism, and valued at their expected rates. */

import type { Candidate } from '../../../schemas/generated.ts';
import { sampleEvenly } from '../../base/collections.ts';
import { indices } from '../../base/numbers.ts';
import type { Auction } from '../mechanism/features.ts';
import type { Placement } from '../mechanism/mechanism.ts';
import {
  createSlotWeights,
  findShownIndex,
  type LoggedAuction,
  predictRates,
  type Rates,
  type ResponseModel,
} from '../mechanism/response-model.ts';
import { type AuctionMetrics, mapMetrics } from '../metrics.ts';

/**
 * The winners of a replay's auctions, in order, with an entry for each in every list. They are not kept as objects, since
 * the garbage collector would then take longer than the auctions do.
 */
export interface Allocation {
  auctions: number[];
  rows: number[];
  slotWeights: number[];
  prices: number[];
}

export interface AuctionReplay {
  logs: LoggedAuction[];
  /** The row of each auction's first ad. */
  starts: number[];
  /** Each row's logged bid. */
  bids: Float64Array;
  rates: Rates;
  slotWeight(auction: Auction, rank: number): number;
  /** Each row's advertiser, numbered from 0. A unit with no advertiser is its own. */
  advertisers: Int32Array;
  advertiserCount: number;
  /** What the logging mechanism did. */
  logged: Allocation;
}

/** If it is given an earlier allocation, it overwrites that one. */
export function allocate(
  { logs, starts, slotWeight }: Pick<AuctionReplay, 'logs' | 'starts' | 'slotWeight'>,
  findWinners: (log: LoggedAuction, auction: number) => Array<Pick<Placement, 'index' | 'price'>>,
  allocation: Allocation = { auctions: [], rows: [], slotWeights: [], prices: [] },
): Allocation {
  let count = 0;
  for (let auction = 0; auction < logs.length; auction++) {
    const winners = findWinners(logs[auction], auction);
    for (let rank = 0; rank < winners.length; rank++, count++) {
      allocation.auctions[count] = auction;
      allocation.rows[count] = starts[auction] + winners[rank].index;
      allocation.slotWeights[count] = slotWeight(logs[auction], rank);
      allocation.prices[count] = winners[rank].price;
    }
  }
  for (const list of Object.values(allocation)) list.length = count;
  return allocation;
}

export const findLoggedWinners = (log: LoggedAuction): Array<Pick<Placement, 'index' | 'price'>> =>
  log.shown
    .toSorted((one, other) => one.slot - other.slot)
    .map((shown) => ({ index: findShownIndex(log, shown), price: shown.cpc }));

export function replayWithRates(
  logs: LoggedAuction[],
  rates: Rates,
  slotWeight: AuctionReplay['slotWeight'],
): AuctionReplay {
  const advertiserIndices = new Map<string, number>();
  const advertisers = new Int32Array(rates.click.length);
  const bids = new Float64Array(advertisers.length);
  let row = 0;
  const starts = logs.map(({ candidates }) => {
    for (const ad of candidates) {
      const id = ad.advertiser_id || `unit ${ad.unit_id}`;
      bids[row] = ad.bid;
      advertisers[row++] = advertiserIndices.get(id) ?? advertiserIndices.set(id, advertiserIndices.size).size - 1;
    }
    return row - candidates.length;
  });
  const logged = allocate({ logs, starts, slotWeight }, findLoggedWinners);
  return { logs, starts, bids, rates, slotWeight, advertisers, advertiserCount: advertiserIndices.size, logged };
}

export const buildReplay = (logs: LoggedAuction[], response: ResponseModel): AuctionReplay =>
  replayWithRates(logs, predictRates(response, logs), createSlotWeights(response));

/**
 * Lists every field, with those that clearing reads first. V8 then keeps them together inside the object, where a spread
 * copy would leave them scattered over the heap.
 */
const copyAd = (ad: Candidate) =>
  ({
    bid: ad.bid,
    budget_left: ad.budget_left,
    reserve: ad.reserve,
    advertiser_id: ad.advertiser_id,
    unit_id: ad.unit_id,
    bid_strategy: ad.bid_strategy,
    category: ad.category,
    pctr: ad.pctr,
    pcvr: ad.pcvr,
    pacr: ad.pacr,
    item_price: ad.item_price,
  }) satisfies Record<keyof Candidate, unknown>;

/** Samples the auctions evenly, so that about `ads` ads remain. It copies them, since a sample that lies together in memory clears faster. */
export function sampleReplay(replay: AuctionReplay, ads: number): AuctionReplay {
  const count = Math.ceil((ads / replay.advertisers.length) * replay.logs.length);
  const copy = (log: LoggedAuction): LoggedAuction => ({ ...log, candidates: log.candidates.map(copyAd) });
  const sample = {
    ...replay,
    logs: sampleEvenly(replay.logs, count).map(copy),
    starts: sampleEvenly(replay.starts, count),
  };
  return { ...sample, logged: allocate(sample, findLoggedWinners) };
}

/** Calls `visit` for each winner, with its expected clicks. */
export function forEachWinner(
  { rates }: AuctionReplay,
  { auctions, rows, slotWeights, prices }: Allocation,
  visit: (row: number, clicks: number, price: number, auction: number) => void,
): void {
  for (let winner = 0; winner < rows.length; winner++) {
    visit(rows[winner], rates.click[rows[winner]] * slotWeights[winner], prices[winner], auctions[winner]);
  }
}

/** Deals the auctions into batches in turn, and returns the metrics of each batch. */
export function computeBatchMetrics(replay: AuctionReplay, allocation: Allocation, batches: number): AuctionMetrics[] {
  const { cart, conversion, sale } = replay.rates;
  const allTotals = indices(batches).map(() => ({ rpm: 0, ctr: 0, acr: 0, cvr: 0, gpm: 0 }));
  forEachWinner(replay, allocation, (row, clicks, price, auction) => {
    const totals = allTotals[auction % batches];
    totals.rpm += clicks * price;
    totals.ctr += clicks;
    totals.acr += clicks * cart[row];
    totals.cvr += clicks * conversion[row];
    totals.gpm += clicks * conversion[row] * sale[row];
  });
  return allTotals.map((totals) => mapMetrics((metric) => (batches * totals[metric]) / replay.logs.length));
}

export const computeMetrics = (replay: AuctionReplay, allocation: Allocation): AuctionMetrics =>
  computeBatchMetrics(replay, allocation, 1)[0];
