import type { AuctionRequest, ShownAd } from '../../schemas/generated.ts';

/** What a schema cannot say of a request or a log: the first fault, naming its field, or undefined. */
export function auctionFault(auction: AuctionRequest & { shown?: ShownAd[] }): string | undefined {
  const units = new Set<string>();
  for (const { unit_id } of auction.candidates) {
    const index = units.size;
    if (units.add(unit_id).size === index) return `candidates[${index}].unit_id: "${unit_id}" is there twice`;
  }
  const unseen = auction.slot_weights?.findIndex((weight) => weight < 0) ?? -1;
  if (unseen >= 0) return `slot_weights[${unseen}]: must not be negative`;
  for (const [index, { unit_id, slot }] of (auction.shown ?? []).entries()) {
    if (!units.delete(unit_id)) return `shown[${index}].unit_id: "${unit_id}" is not a candidate, or is shown twice`;
    if (slot > auction.slots) return `shown[${index}].slot: ${slot} is past the auction's ${auction.slots} slots`;
  }
  return undefined;
}
