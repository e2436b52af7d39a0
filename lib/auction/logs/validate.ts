import type { RecordSchema } from '../../../schemas/avro.ts';
import { type AuctionRequest, auctionRequestSchema, type ShownAd } from '../../../schemas/generated.ts';
import { UserError } from '../../base/errors.ts';
import { type ReaderOptions, recordReader } from '../../records/reader.ts';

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

/** A `recordReader` of requests or logs that holds them to those rules too. */
export function auctionReader<Auction extends AuctionRequest>(
  schema: RecordSchema,
  options?: ReaderOptions,
): (raw: unknown) => Auction {
  const read = recordReader<Auction>(schema, options);
  return (raw) => {
    const auction = read(raw);
    const fault = auctionFault(auction);
    if (fault) throw new UserError('invalid', fault);
    return auction;
  };
}

export const auctionRequestReader = (): ((raw: unknown) => AuctionRequest) => auctionReader(auctionRequestSchema);
