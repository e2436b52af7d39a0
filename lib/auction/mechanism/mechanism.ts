/**
 * The rules of the auction: who is eligible, who wins and what they pay.
 *
 * Every mechanism gives each ad a rank score that is affine in its bid, `score = slope · bid + intercept`, and
 * `clearAuction` ranks and prices them all. Live serving, training, the library and the simulator all go through it.
 * Where slope and intercept do not depend on the bid, the price is exactly the lowest bid that keeps the slot.
 */
import type { AuctionRequest, AuctionResult, Candidate } from '../../../schemas/generated.ts';
import { zeros } from '../../base/numbers.ts';

const DEFAULT_RESERVE = 0.01;

/** Each list has one entry for each candidate. No slope is negative. */
export interface AffineScores {
  slopes: number[];
  intercepts: number[];
}

export interface Mechanism {
  name: 'gsp' | 'ugsp' | 'learned';
  /** The id of a learned mechanism. */
  model?: string;
  score(request: AuctionRequest): AffineScores;
}

/** A winner, identified by its index among the candidates. Lists of placements are in slot order. */
export interface Placement {
  index: number;
  score: number;
  price: number;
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

/** The lowest price of a click. */
export const reservePrice = (request: AuctionRequest): number => request.reserve ?? DEFAULT_RESERVE;

/** An ad that is not eligible neither wins nor sets a price. */
const isEligible = (request: AuctionRequest, ad: Candidate): boolean =>
  ad.bid >= reservePrice(request) && (ad.budget_left ?? 1) > 0;

/** The second-price rule: the bid at which a candidate's score equals `scoreToBeat`, or the reserve if that is higher. */
export function criticalPrice(
  request: AuctionRequest,
  { slopes, intercepts }: AffineScores,
  index: number,
  scoreToBeat: number,
): number {
  const criticalBid = (scoreToBeat - intercepts[index]) / slopes[index];
  const reserve = reservePrice(request);
  return Math.max(criticalBid, reserve);
}

/** `clearAuction` reuses these two lists, because training calls it millions of times. */
const rankedIndices = [0];
const rankedScores = zeros(1);

/**
 * Ranks the candidates and prices the winners. Only a positive score can win, and a tie goes to the lower unit id.
 * If `participants` is given, only the candidates at those indices take part.
 */
export function clearAuction(
  request: AuctionRequest,
  scores: AffineScores,
  slots: number = request.slots,
  participants?: number[],
): Placement[] {
  const { candidates } = request;
  const { slopes, intercepts } = scores;
  const count = (participants ?? candidates).length;

  // An insertion sort keeps only the winners and the runner-up, so most ads are dismissed by one comparison.
  let ranked = 0;
  for (let position = 0; position < count; position++) {
    const index = participants ? participants[position] : position;
    const ad = candidates[index];
    const score = slopes[index] * ad.bid + intercepts[index];
    if (ranked > slots && score < rankedScores[slots]) continue;
    if (!(score > 0 && isEligible(request, ad))) continue;
    let rank = ranked;
    for (; rank > 0; rank--) {
      const above = rankedScores[rank - 1];
      if (above > score || (above === score && candidates[rankedIndices[rank - 1]].unit_id < ad.unit_id)) break;
      rankedIndices[rank] = rankedIndices[rank - 1];
      rankedScores[rank] = above;
    }
    rankedIndices[rank] = index;
    rankedScores[rank] = score;
    if (ranked <= slots) ranked++;
  }

  const winners: Placement[] = new Array(Math.min(ranked, slots));
  for (let rank = 0; rank < winners.length; rank++) {
    const index = rankedIndices[rank];
    const nextScore = rank + 1 < ranked ? rankedScores[rank + 1] : 0;
    // In a tie, rounding can put the critical price slightly above the bid.
    const price = Math.min(criticalPrice(request, scores, index, nextScore), candidates[index].bid);
    winners[rank] = { index, score: rankedScores[rank], price };
  }
  return winners;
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
