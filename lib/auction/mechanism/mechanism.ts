/**
 * Every mechanism here gives each ad a line, `score = slope · bid + intercept`, and one rule ranks and prices them all.
 * Where the line does not depend on the bid, the price is exactly the lowest bid that keeps the slot.
 */
import type { AuctionRequest, AuctionResult, Candidate } from '../../../schemas/generated.ts';
import { zeros } from '../../base/numbers.ts';

export const DEFAULT_RESERVE = 0.01;

/** One entry for each candidate. No slope is negative. */
export interface Lines {
  slopes: number[];
  intercepts: number[];
}

export interface Mechanism {
  name: 'gsp' | 'ugsp' | 'learned';
  model?: string;
  lines(request: AuctionRequest): Lines;
}

/** A winner, by its index among the candidates. Placements come in order of slot. */
export interface Placement {
  index: number;
  score: number;
  price: number;
}

export const emptyLines = (count: number): Lines => ({ slopes: zeros(count), intercepts: zeros(count) });

type Formula = (ad: Candidate) => number;

function byFormula(name: Mechanism['name'], slope: Formula, intercept: Formula = () => 0): Mechanism {
  function lines({ candidates }: AuctionRequest): Lines {
    const { slopes, intercepts } = emptyLines(candidates.length);
    for (let index = 0; index < candidates.length; index++) {
      slopes[index] = slope(candidates[index]);
      intercepts[index] = intercept(candidates[index]);
    }
    return { slopes, intercepts };
  }
  return { name, lines };
}

/** `bid · pctr^squash` */
export const gsp = (squash = 1): Mechanism => byFormula('gsp', (ad) => (squash === 1 ? ad.pctr : ad.pctr ** squash));

/** `λ1 · bid · pctr + λ2 · pctr + λ3 · pcvr` */
export const ugsp = ([revenue, clicks, conversions]: number[]): Mechanism =>
  byFormula(
    'ugsp',
    (ad) => revenue * ad.pctr,
    (ad) => clicks * ad.pctr + conversions * (ad.pcvr ?? 0),
  );

/** Room for `clear` to rank in, since training calls it millions of times. */
const top = [0];
const topScores = zeros(1);

/**
 * Ranks and prices. A score of zero or less does not win, and of two equal scores the lower unit id does.
 * With `among`, only the candidates at those indices take part.
 */
export function clear(
  request: AuctionRequest,
  { slopes, intercepts }: Lines,
  slots: number = request.slots,
  among?: number[],
): Placement[] {
  const { candidates } = request;
  const reserve = request.reserve ?? DEFAULT_RESERVE;

  // The winners and the runner-up, kept in order by insertion: most ads fail the first comparison.
  let kept = 0;
  for (let at = 0, count = among ? among.length : candidates.length; at < count; at++) {
    const index = among ? among[at] : at;
    const ad = candidates[index];
    const score = slopes[index] * ad.bid + intercepts[index];
    if (kept > slots && score < topScores[slots]) continue;
    if (!(score > 0) || ad.bid < reserve || (ad.budget_left ?? 1) <= 0) continue;
    let place = kept;
    for (; place > 0; place--) {
      const above = topScores[place - 1];
      if (above > score || (above === score && candidates[top[place - 1]].unit_id < ad.unit_id)) break;
      top[place] = top[place - 1];
      topScores[place] = above;
    }
    top[place] = index;
    topScores[place] = score;
    if (kept <= slots) kept++;
  }

  const winners: Placement[] = new Array(Math.min(kept, slots));
  for (let place = 0; place < winners.length; place++) {
    const index = top[place];
    const criticalBid = ((place + 1 < kept ? topScores[place + 1] : 0) - intercepts[index]) / slopes[index];
    // In a tie, rounding can put the critical bid a hair above the bid.
    const price = criticalBid > reserve ? Math.min(criticalBid, candidates[index].bid) : reserve;
    winners[place] = { index, score: topScores[place], price };
  }
  return winners;
}

export function runAuction(
  mechanism: Mechanism,
  request: AuctionRequest,
  lines: Lines = mechanism.lines(request),
): AuctionResult {
  const winners = clear(request, lines).map(({ index, score, price }, place) => ({
    unit_id: request.candidates[index].unit_id,
    slot: place + 1,
    score,
    cpc: price,
  }));
  return { id: request.id, mechanism: mechanism.name, model: mechanism.model, winners };
}
