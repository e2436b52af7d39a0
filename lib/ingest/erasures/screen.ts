/** Recognises erased advertisers and units by their salted hashes, and keeps them out of the records that arrive later. */
import { hash } from 'node:crypto';
import type { AuctionLog, Feedback, Redemption, Report } from '../../../schemas/generated.ts';
import { memoize } from '../../base/memoize.ts';

export const HASH_LENGTH = 16;

/** An erased id that must stay in place, as in an auction log, becomes this prefix and its hash. */
export const ALIAS_PREFIX = 'erased-';

/** What is hashed: an advertiser's id, a unit's source and id, or a unit's id in an auction, which has no source. */
export type Identity = ['advertiser', string] | ['unit', string, string] | ['ad', string];

export const hashIdentity = (salt: string, identity: Identity): string =>
  hash('sha256', [salt, ...identity].join('\t')).slice(0, HASH_LENGTH);

export interface ErasureScreen {
  /** Whether a report or an action is an erased advertiser's. `source` is that of a record which names none. */
  isErased(record: Pick<Report, 'unit_id' | 'advertiser_id' | 'source'>, source: string): boolean;
  /** Whether this is the id of an erased advertiser, or of a unit that was only theirs. */
  isErasedId(id: string): boolean;
  anonymizeLog(log: AuctionLog): AuctionLog;
  anonymizeFeedback(feedback: Feedback): Feedback;
  anonymizeRedemption(redemption: Redemption): Redemption;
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

  const anonymizeAd = <Ad extends { unit_id: string }>(ad: Ad): Ad => ({ ...ad, unit_id: aliasAd(ad.unit_id) });
  return {
    // A unit that now names another advertiser has been given to that one.
    isErased: ({ unit_id, advertiser_id, source }, defaultSource) =>
      advertiser_id ? aliasAdvertiser(advertiser_id) !== advertiser_id : isErasedUnit(source ?? defaultSource)(unit_id),
    isErasedId: (id) => aliasAdvertiser(id) !== id || aliasAd(id) !== id,
    anonymizeLog(log) {
      const candidates = log.candidates.map((ad) => ({
        ...anonymizeAd(ad),
        advertiser_id: ad.advertiser_id && aliasAdvertiser(ad.advertiser_id),
      }));
      return { ...log, candidates, shown: log.shown.map(anonymizeAd) };
    },
    anonymizeFeedback: anonymizeAd,
    anonymizeRedemption(redemption) {
      const coupon_id = redemption.coupon_id.replace(/(?<=^coupon:[\d-]{10}:).*/s, (id) => aliasAdvertiser(id));
      return { ...redemption, coupon_id };
    },
  };
}
