/** Auction logs and feedback on their way in, from a file, over HTTP or from Kafka. A repeat changes nothing. */
import type { RecordSchema } from '../../schemas/avro.ts';
import {
  type AuctionLog,
  type AuctionRequest,
  auctionLogSchema,
  auctionRequestSchema,
  type Feedback,
} from '../../schemas/generated.ts';
import { auctionFault } from '../auction/rules.ts';
import { UserError } from '../errors.ts';
import type { Mapping } from '../records/mapping.ts';
import { type ReaderOptions, recordReader } from '../records/reader.ts';
import { appendFeedback, storedFeedback } from '../store/auctions.ts';
import type { Ports } from './ports.ts';

function readerOf<Auction extends AuctionRequest>(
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

export const auctionRequestReader = (): ((raw: unknown) => AuctionRequest) => readerOf(auctionRequestSchema);

export const auctionLogReader = (timeZone: string, mapping?: Mapping): ((raw: unknown) => AuctionLog) =>
  readerOf(auctionLogSchema, { timeZone, mapping });

interface Counts {
  stored: number;
  duplicate: number;
}

const OUTCOMES = ['clicked', 'carted', 'converted', 'gmv'] as const;

/** Feedback is a duplicate when it adds nothing to what was heard of its ad. It may come before its auction. */
export async function storeFeedback({ store }: Ports, feedback: Feedback[]): Promise<Counts> {
  const heard = new Map<string, number[]>();
  function addsSomething(one: Feedback): boolean {
    const key = JSON.stringify([one.auction_id, one.unit_id]);
    const before = heard.get(key);
    const after = OUTCOMES.map((outcome, at) => Math.max(Number(one[outcome] ?? 0), before?.[at] ?? 0));
    heard.set(key, after);
    return after.some((value, at) => value !== before?.[at]);
  }
  const auctionIds = feedback.map(({ auction_id }) => auction_id);
  for (const earlier of await storedFeedback(store, auctionIds)) addsSomething(earlier);
  const fresh = feedback.filter(addsSomething);
  await appendFeedback(store, fresh);
  return { stored: fresh.length, duplicate: feedback.length - fresh.length };
}
