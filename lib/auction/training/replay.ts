/** Offline replay: logged auctions are cleared again under any mechanism, and valued at their expected rates. */

import { sampleEvenly } from '../../base/collections.ts';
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
import type { AuctionMetrics } from '../metrics.ts';
import { mapMetrics } from '../metrics.ts';

/** The winners of each auction. */
export type Allocation = Placement[][];

export interface AuctionReplay {
  logs: LoggedAuction[];
  /** The row of each auction's first ad. */
  starts: number[];
  rates: Rates;
  slotWeight(auction: Auction, rank: number): number;
  /** Each row's advertiser, numbered from 0. A unit with no advertiser is its own. */
  advertisers: Int32Array;
  advertiserCount: number;
  /** What the logging mechanism did. */
  logged: Allocation;
}

const readPlacements = (log: LoggedAuction): Placement[] =>
  log.shown
    .toSorted((one, other) => one.slot - other.slot)
    .map((shown) => ({ index: findShownIndex(log, shown), score: 0, price: shown.cpc }));

export function replayWithRates(
  logs: LoggedAuction[],
  rates: Rates,
  slotWeight: AuctionReplay['slotWeight'],
): AuctionReplay {
  const advertiserIndices = new Map<string, number>();
  const advertisers = new Int32Array(rates.click.length);
  let row = 0;
  const starts = logs.map(({ candidates }) => {
    for (const ad of candidates) {
      const id = ad.advertiser_id || `unit ${ad.unit_id}`;
      advertisers[row++] = advertiserIndices.get(id) ?? advertiserIndices.set(id, advertiserIndices.size).size - 1;
    }
    return row - candidates.length;
  });
  const logged = logs.map(readPlacements);
  return { logs, starts, rates, slotWeight, advertisers, advertiserCount: advertiserIndices.size, logged };
}

export const buildReplay = (logs: LoggedAuction[], response: ResponseModel): AuctionReplay =>
  replayWithRates(logs, predictRates(response, logs), createSlotWeights(response));

/** Samples the auctions evenly, so that about `ads` ads remain. It copies them, since a sample that lies together in memory clears faster. */
export function sampleReplay(replay: AuctionReplay, ads: number): AuctionReplay {
  const count = Math.ceil((ads / replay.advertisers.length) * replay.logs.length);
  const { logs, starts, logged } = replay;
  return {
    ...replay,
    logs: sampleEvenly(logs, count).map((log) => ({ ...log, candidates: log.candidates.map((ad) => ({ ...ad })) })),
    starts: sampleEvenly(starts, count),
    logged: sampleEvenly(logged, count),
  };
}

/** Calls `visit` for each winner of one auction, with its expected clicks. */
export function forEachWinner(
  { logs, starts, rates, slotWeight }: AuctionReplay,
  auction: number,
  winners: Placement[],
  visit: (row: number, clicks: number, price: number) => void,
): void {
  for (let rank = 0; rank < winners.length; rank++) {
    const row = starts[auction] + winners[rank].index;
    visit(row, rates.click[row] * slotWeight(logs[auction], rank), winners[rank].price);
  }
}

export function computeMetrics(replay: AuctionReplay, allocation: Allocation): AuctionMetrics {
  const { cart, conversion, sale } = replay.rates;
  const totals = { rpm: 0, ctr: 0, acr: 0, cvr: 0, gpm: 0 };
  const add = (row: number, clicks: number, price: number): void => {
    totals.rpm += clicks * price;
    totals.ctr += clicks;
    totals.acr += clicks * cart[row];
    totals.cvr += clicks * conversion[row];
    totals.gpm += clicks * conversion[row] * sale[row];
  };
  for (let auction = 0; auction < allocation.length; auction++)
    forEachWinner(replay, auction, allocation[auction], add);
  return mapMetrics((metric) => totals[metric] / allocation.length);
}
