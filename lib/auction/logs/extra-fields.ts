/**
 * The fields of a request that have no column of their own. They are stored by name, so an optional field that is added
 * to the schemas is logged and read back with no migration.
 */
import type { Field, RecordSchema } from '../../../schemas/avro.ts';
import { type AuctionRequest, auctionRequestSchema, type Candidate } from '../../../schemas/generated.ts';

/** These have columns. A candidate is a tuple of its numbers and then its texts. */
export const REQUEST_COLUMNS = ['id', 'slots', 'slot_weights', 'reserve', 'user', 'candidates'] as const;
export const CANDIDATE_NUMBERS = ['bid', 'pctr', 'pcvr', 'pacr', 'item_price', 'budget_left'];
export const CANDIDATE_TEXTS = ['unit_id', 'advertiser_id', 'category'];

const listOtherFields = ({ fields }: RecordSchema, columns: readonly string[]): Field[] =>
  fields.filter(({ name }) => !columns.includes(name));

const candidateList = auctionRequestSchema.fields.find(({ name }) => name === 'candidates')?.type;
const candidateSchema = (candidateList as { items: RecordSchema }).items;
const CANDIDATE_FIELDS = listOtherFields(candidateSchema, [...CANDIDATE_NUMBERS, ...CANDIDATE_TEXTS]);

export const EXTRA_REQUEST_FIELDS = listOtherFields(auctionRequestSchema, REQUEST_COLUMNS).map(
  ({ name }) => name as keyof AuctionRequest,
);

/** Returns JSON, or an empty string if the request has none of these fields. */
export function encodeRequestExtra(request: AuctionRequest): string {
  const present = EXTRA_REQUEST_FIELDS.filter((name) => (request[name] ?? null) !== null);
  return present.length > 0 ? JSON.stringify(Object.fromEntries(present.map((name) => [name, request[name]]))) : '';
}

/** For each field that some candidate has, the value of every candidate. An absent value is empty. */
export type CandidateExtra = Record<string, string[]>;

/** Text and enums are stored as they are, and any other value as JSON. */
const isText = ({ type }: Field): boolean =>
  [type].flat().some((branch) => branch === 'string' || Object(branch).type === 'enum');
const TEXT_FIELDS = new Set(CANDIDATE_FIELDS.filter(isText).map(({ name }) => name));

export function encodeCandidateExtra({ candidates }: AuctionRequest): CandidateExtra {
  const extra: CandidateExtra = {};
  for (const { name } of CANDIDATE_FIELDS) {
    const encode = TEXT_FIELDS.has(name) ? String : JSON.stringify;
    let values: string[] | undefined;
    for (let index = 0; index < candidates.length; index++) {
      const value = candidates[index][name as keyof Candidate] ?? null;
      if (value === null) continue;
      values ??= new Array(candidates.length).fill('');
      values[index] = encode(value);
    }
    if (values) extra[name] = values;
  }
  return extra;
}

/** Every candidate gets every field, so that they all have one shape, which keeps the clearing of auctions fast. */
export function restoreCandidateExtra(candidates: Candidate[], extra: CandidateExtra): Candidate[] {
  for (const { name } of CANDIDATE_FIELDS) {
    const decode = TEXT_FIELDS.has(name) ? String : JSON.parse;
    for (const [index, ad] of candidates.entries()) {
      const stored = extra[name]?.[index];
      Reflect.set(ad, name, stored ? decode(stored) : null);
    }
  }
  return candidates;
}
