/**
 * The rules of the auction: who is eligible, who wins and what they pay.
 *
 * Every mechanism gives each ad a rank score that is affine in its bid, `score = slope · bid + intercept`, and
 * `clearAuction` ranks and prices them all. Live serving, training, the library and the simulator all go through it.
 * Where slope and intercept do not depend on the bid, the price is exactly the lowest bid that beats the next rival.
 */
import type { AuctionRequest, AuctionResult, Candidate } from '../../../schemas/generated.ts';
import { zeros } from '../../base/numbers.ts';

const DEFAULT_RESERVE = 0.01;

/** Each list has one entry for each candidate. No slope is negative. */
export interface AffineScores {
  slopes: number[];
  intercepts: number[];
  /** The mechanism's own lowest price of a click. It can only raise the request's and the ad's. */
  reserve?: number;
}

export interface Mechanism {
  name: 'gsp' | 'ugsp' | 'learned';
  /** The id of a trained mechanism. */
  model?: string;
  /** Whether its slopes depend on the bids, as they do in the paper's form. */
  readsBids?: boolean;
  score(request: AuctionRequest): AffineScores;
}

/** A winner, identified by its index among the candidates. Lists of placements are in slot order. */
export interface Placement {
  index: number;
  score: number;
  price: number;
}

export interface PricedPlacement extends Placement {
  /** The score that set the price, or 0 if the winner had no rival. */
  rivalScore: number;
}

export const emptyScores = (count: number): AffineScores => ({ slopes: zeros(count), intercepts: zeros(count) });

type Formula = (ad: Candidate) => number;

function fromFormulas(name: Mechanism['name'], slope: Formula, intercept: Formula = () => 0): Mechanism {
  function score({ candidates }: AuctionRequest): AffineScores {
    const { slopes, intercepts } = emptyScores(candidates.length);
    for (let index = 0; index < candidates.length; index++) {
      slopes[index] = slope(candidates[index]);
      intercepts[index] = intercept(candidates[index]);
    }
    return { slopes, intercepts };
  }
  return { name, score };
}

/** The generalized second-price auction, which ranks by `bid · pctr^squash`. */
export const gsp = (squash = 1): Mechanism => fromFormulas('gsp', (ad) => (squash === 1 ? ad.pctr : ad.pctr ** squash));

/** Utility-based GSP, which ranks by `λ1 · bid · pctr + λ2 · pctr + λ3 · pcvr`. */
export const ugsp = ([revenue, clicks, conversions]: number[]): Mechanism =>
  fromFormulas(
    'ugsp',
    (ad) => revenue * ad.pctr,
    (ad) => clicks * ad.pctr + conversions * (ad.pcvr ?? 0),
  );

/** The lowest price of a click, on any ad or on the given one. */
export const reservePrice = ({ reserve }: AuctionRequest, ad?: Candidate, scores?: AffineScores): number =>
  Math.max(scores?.reserve ?? 0, reserve ?? 0, ad?.reserve ?? reserve ?? DEFAULT_RESERVE);

/** An ad bids at most what is left of its budget, so that no click costs more than that. */
export const effectiveBid = ({ bid, budget_left }: Candidate): number => Math.min(bid, budget_left ?? bid);

export const rankScore = (
  { candidates }: AuctionRequest,
  { slopes, intercepts }: AffineScores,
  index: number,
): number => slopes[index] * effectiveBid(candidates[index]) + intercepts[index];

/** An ad that is not eligible neither wins nor sets a price. */
const isEligible = (request: AuctionRequest, ad: Candidate, scores: AffineScores): boolean =>
  effectiveBid(ad) >= reservePrice(request, ad, scores) && (ad.budget_left ?? 1) > 0;

/** An ad with no advertiser is its own. */
export const shareAdvertiser = (one: Candidate, other: Candidate): boolean =>
  one.advertiser_id ? one.advertiser_id === other.advertiser_id : one === other;

/** The second-price rule: the bid at which a candidate's score equals `scoreToBeat`, or the reserve if that is higher. */
export function criticalPrice(
  request: AuctionRequest,
  scores: AffineScores,
  index: number,
  scoreToBeat: number,
): number {
  // A score with no slope that ties with its rival's gives 0 / 0. Any bid keeps that place.
  const criticalBid = (scoreToBeat - scores.intercepts[index]) / scores.slopes[index] || 0;
  return Math.max(criticalBid, reservePrice(request, request.candidates[index], scores));
}

/** `rankLeaders` writes its result to these two lists, which are reused because training calls it millions of times. */
const rankedIndices = [0];
const rankedScores = zeros(1);

/** If the ad's advertiser has its full number of ads among the first `ranked`, this is the rank of the lowest. */
function findRankAtCap({ candidates }: AuctionRequest, ad: Candidate, ranked: number, cap: number): number | undefined {
  let held = 0;
  for (let rank = 0; rank < ranked; rank++) {
    if (shareAdvertiser(ad, candidates[rankedIndices[rank]]) && ++held === cap) return rank;
  }
  return undefined;
}

/**
 * Finds the best `depth` eligible ads, and returns how many there are. Only a positive score counts, a tie goes to the
 * lower unit id, and no advertiser has more than `max_per_advertiser`. It is an insertion sort into a short list, so
 * most ads are dismissed by one comparison.
 */
function rankLeaders(request: AuctionRequest, scores: AffineScores, depth: number, participants?: number[]): number {
  const { candidates, max_per_advertiser: cap } = request;
  const count = (participants ?? candidates).length;
  let ranked = 0;
  for (let position = 0; position < count; position++) {
    const index = participants ? participants[position] : position;
    const ad = candidates[index];
    const score = rankScore(request, scores, index);
    if (ranked === depth && score < rankedScores[depth - 1]) continue;
    if (!(score > 0 && isEligible(request, ad, scores))) continue;
    // The ad that is pushed out is the lowest of its advertiser's if that one is at its cap, and else the lowest of all.
    const lastRank = (cap ? findRankAtCap(request, ad, ranked, cap) : undefined) ?? Math.min(ranked, depth - 1);
    if (lastRank === ranked) ranked++;
    else if (outranks(candidates, lastRank, ad, score)) continue;
    let rank = lastRank;
    for (; rank > 0 && !outranks(candidates, rank - 1, ad, score); rank--) {
      rankedIndices[rank] = rankedIndices[rank - 1];
      rankedScores[rank] = rankedScores[rank - 1];
    }
    rankedIndices[rank] = index;
    rankedScores[rank] = score;
  }
  return ranked;
}

const outranks = (candidates: Candidate[], rank: number, ad: Candidate, score: number): boolean =>
  rankedScores[rank] > score || (rankedScores[rank] === score && candidates[rankedIndices[rank]].unit_id < ad.unit_id);

/** How much deeper the ranking goes each time that it holds too few advertisers. */
const DEPTH_GROWTH = 4;

/**
 * Ranks the candidates and prices the winners. A winner pays the lowest bid that still beats its rival, which is the
 * next eligible ad of another advertiser. If `participants` is given, only the candidates at those indices take part.
 */
export function clearAuction(
  request: AuctionRequest,
  scores: AffineScores,
  slots: number = request.slots,
  participants?: number[],
): PricedPlacement[] {
  const { candidates } = request;
  let depth = slots + 1;
  let ranked = rankLeaders(request, scores, depth, participants);
  while (ranked === depth && findRivalRank(candidates, slots - 1, ranked) === ranked) {
    depth *= DEPTH_GROWTH;
    ranked = rankLeaders(request, scores, depth, participants);
  }

  const winners: PricedPlacement[] = new Array(Math.min(ranked, slots));
  let rivalRank = 0;
  for (let rank = 0; rank < winners.length; rank++) {
    // An advertiser's adjacent ads all have the same rival.
    if (rank === rivalRank) rivalRank = findRivalRank(candidates, rank, ranked);
    const index = rankedIndices[rank];
    const rivalScore = rivalRank < ranked ? rankedScores[rivalRank] : 0;
    // In a tie, rounding can put the critical price slightly above the bid.
    const price = Math.min(criticalPrice(request, scores, index, rivalScore), effectiveBid(candidates[index]));
    winners[rank] = { index, score: rankedScores[rank], price, rivalScore };
  }
  return winners;
}

/** The rank of the next ad of another advertiser, or `ranked` if there is none. */
function findRivalRank(candidates: Candidate[], rank: number, ranked: number): number {
  const ad = candidates[rankedIndices[rank]];
  let next = rank + 1;
  while (next < ranked && shareAdvertiser(ad, candidates[rankedIndices[next]])) next++;
  return next;
}

/** Of the losing advertisers, one may own the ad that changes, one the last winner, and a third then sets the price. */
const SPARE_ADVERTISERS = 3;

/**
 * Lists the ads that can win or set a price when any one ad changes its score. With that ad added, they are all the
 * `participants` that `clearAuction` needs.
 */
export function findContenders(request: AuctionRequest, scores: AffineScores): number[] {
  const { candidates, slots } = request;
  let cutoff = 0;
  for (let depth = slots + SPARE_ADVERTISERS; cutoff === 0; depth *= DEPTH_GROWTH) {
    const ranked = rankLeaders(request, scores, depth);
    const losers = new Set<Candidate | string>();
    for (let rank = slots; rank < ranked && cutoff === 0; rank++) {
      const ad = candidates[rankedIndices[rank]];
      if (losers.add(ad.advertiser_id || ad).size === SPARE_ADVERTISERS) cutoff = rankedScores[rank];
    }
    if (ranked < depth) break;
  }
  const contenders: number[] = [];
  for (let index = 0; index < candidates.length; index++) {
    if (rankScore(request, scores, index) >= cutoff) contenders.push(index);
  }
  return contenders;
}

export function runAuction(
  mechanism: Mechanism,
  request: AuctionRequest,
  scores: AffineScores = mechanism.score(request),
): AuctionResult {
  const winners = clearAuction(request, scores).map(({ index, score, price }, rank) => ({
    unit_id: request.candidates[index].unit_id,
    slot: rank + 1,
    score,
    cpc: price,
  }));
  return { id: request.id, mechanism: mechanism.name, model: mechanism.model, winners };
}
