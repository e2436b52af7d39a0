/** Recognises erased advertisers and units by their salted hashes, and keeps them out of the records that arrive later. */
import { hash } from 'node:crypto';
import type { RecordSchema } from '../../schemas/avro.ts';
import {
  type AuctionLog,
  actionSchema,
  auctionLogSchema,
  feedbackSchema,
  type Redemption,
  type Report,
  redemptionSchema,
  reportSchema,
} from '../../schemas/generated.ts';
import { memoize } from '../base/memoize.ts';
import { DEFAULT_SOURCE } from './source.ts';

export const HASH_LENGTH = 16;

/** An erased id that must stay in place, as in an auction log, becomes this prefix and its hash. */
export const ALIAS_PREFIX = 'erased-';

/** What is hashed: an advertiser's id, a unit's source and id, or a unit's id in an auction, which has no source. */
export type Identity = ['advertiser', string] | ['unit', string, string] | ['ad', string];

export const hashIdentity = (salt: string, identity: Identity): string =>
  hash('sha256', [salt, ...identity].join('\t')).slice(0, HASH_LENGTH);

export interface ErasureScreen {
  /**
   * Returns a record as it may be stored: with aliases in place of erased ids, or undefined if it must be refused.
   * `source` is that of a record which names none.
   */
  apply<Item>(schema: RecordSchema, record: Item, source?: string): Item | undefined;
  /** Whether this is the id of an erased advertiser, or of a unit that was only theirs. */
  isErasedId(id: string): boolean;
}

export function createErasureScreen(salt: string, hashes: Set<string>): ErasureScreen {
  /** Returns a function that gives an erased id's alias, and any other id as it is. */
  const createAliaser = (identify: (id: string) => Identity) =>
    memoize((id: string): string => {
      const hashed = hashIdentity(salt, identify(id));
      return hashes.has(hashed) ? ALIAS_PREFIX + hashed : id;
    });
  const aliasAdvertiser = createAliaser((id) => ['advertiser', id]);
  const aliasAd = createAliaser((id) => ['ad', id]);
  const isErasedUnit = memoize((source: string) =>
    memoize((id: string) => hashes.has(hashIdentity(salt, ['unit', source, id]))),
  );

  /** A unit that now names another advertiser has been given to that one. */
  function refuseErased(record: Report, source: string): Report | undefined {
    const { unit_id, advertiser_id } = record;
    const isErased = advertiser_id
      ? aliasAdvertiser(advertiser_id) !== advertiser_id
      : isErasedUnit(record.source ?? source)(unit_id);
    return isErased ? undefined : record;
  }

  const anonymizeAd = <Ad extends { unit_id: string }>(ad: Ad): Ad => ({ ...ad, unit_id: aliasAd(ad.unit_id) });

  function anonymizeLog(log: AuctionLog): AuctionLog {
    const candidates = log.candidates.map((ad) => ({
      ...anonymizeAd(ad),
      advertiser_id: ad.advertiser_id && aliasAdvertiser(ad.advertiser_id),
    }));
    return { ...log, candidates, shown: log.shown.map(anonymizeAd) };
  }

  function anonymizeRedemption(redemption: Redemption): Redemption {
    const coupon_id = redemption.coupon_id.replace(/(?<=^coupon:[\d-]{10}:).*/s, (id) => aliasAdvertiser(id));
    return { ...redemption, coupon_id };
  }

  const rules: Record<string, (record: never, source: string) => unknown> = {
    [reportSchema.name]: refuseErased,
    [actionSchema.name]: refuseErased,
    [auctionLogSchema.name]: anonymizeLog,
    [feedbackSchema.name]: anonymizeAd,
    [redemptionSchema.name]: anonymizeRedemption,
  };
  return {
    apply<Item>({ name }: RecordSchema, record: Item, source = DEFAULT_SOURCE) {
      const rule = hashes.size > 0 && rules[name];
      return rule ? (rule(record as never, source) as Item | undefined) : record;
    },
    isErasedId: (id) => hashes.size > 0 && (aliasAdvertiser(id) !== id || aliasAd(id) !== id),
  };
}
