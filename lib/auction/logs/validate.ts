/** Checks the rules for auction requests and logs that their schemas cannot express. */
import type { RecordSchema } from '../../../schemas/avro.ts';
import { type AuctionRequest, auctionRequestSchema, type ShownAd } from '../../../schemas/generated.ts';
import { UserError } from '../../base/errors.ts';
import { type ReaderOptions, recordReader } from '../../records/reader.ts';

/** Returns the first problem, which names its field, or undefined if there is none. */
export function validateAuction(auction: AuctionRequest & { shown?: ShownAd[] }): string | undefined {
  const units = new Set<string>();
  for (const { unit_id } of auction.candidates) {
    const index = units.size;
    if (units.add(unit_id).size === index) return `candidates[${index}].unit_id: "${unit_id}" is there twice`;
  }
  const negative = auction.slot_weights?.findIndex((weight) => weight < 0) ?? -1;
  if (negative >= 0) return `slot_weights[${negative}]: must not be negative`;
  for (const [index, { unit_id, slot }] of (auction.shown ?? []).entries()) {
    if (!units.delete(unit_id)) return `shown[${index}].unit_id: "${unit_id}" is not a candidate, or is shown twice`;
    if (slot > auction.slots) return `shown[${index}].slot: ${slot} is past the auction's ${auction.slots} slots`;
  }
  return undefined;
}

/** Creates a reader of requests or logs that applies both their schema and those rules. */
export function createAuctionReader<Auction extends AuctionRequest>(
  schema: RecordSchema,
  options?: ReaderOptions,
): (raw: unknown) => Auction {
  const read = recordReader<Auction>(schema, options);
  return (raw) => {
    const auction = read(raw);
    const problem = validateAuction(auction);
    if (problem) throw new UserError('invalid', problem);
    return auction;
  };
}

export const createAuctionRequestReader = (): ((raw: unknown) => AuctionRequest) =>
  createAuctionReader(auctionRequestSchema);
