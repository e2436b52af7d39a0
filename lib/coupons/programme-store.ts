/** Stores the coupon programme's terms and its exclusions. */
import { isUndefined, omitBy } from 'es-toolkit';
import { UserError } from '../base/errors.ts';
import { listState, putState } from '../platform/clickhouse/key-value.ts';
import type { Store } from '../platform/clickhouse/store.ts';
import type { Context } from '../platform/process/context.ts';
import { type Programme, type ProgrammeChange, resolveProgramme, validateProgramme } from './programme.ts';

/** Each term has a key of its own, so that a new budget cannot undo a colleague's pause. */
const TERM_PREFIX = 'coupon-programme/';

/** Returns the programme as it is, or as it would be after `change`. */
export async function loadProgramme({ store, settings }: Context, change: ProgrammeChange = {}): Promise<Programme> {
  const stored = await listState<ProgrammeChange>(store, TERM_PREFIX);
  return resolveProgramme(settings, Object.assign({}, ...stored, omitBy(change, isUndefined)));
}

export async function changeProgramme(context: Context, change: ProgrammeChange): Promise<Programme> {
  const programme = await loadProgramme(context, change);
  validateProgramme(programme, change);
  // The programme starts last, so that no plan is made on half of its terms.
  const { running, ...terms } = change;
  for (const [term, value] of Object.entries(omitBy({ ...terms, running }, isUndefined))) {
    await putState(context.store, TERM_PREFIX + term, { [term]: value });
  }
  return programme;
}

/** A subquery for the latest name of each advertiser that `idsSql` selects. The name is empty if it has none. */
export const advertiserNamesSql = (idsSql: string): string => `(
  SELECT if(fact.advertiser_id = '', unit_id, fact.advertiser_id) AS advertiser_id,
    argMaxIf(advertiser_name, (last_day, last_arrival), advertiser_name != '') AS name
  FROM unit_facts AS fact WHERE advertiser_id IN (${idsSql}) GROUP BY advertiser_id)`;

export interface Exclusion {
  advertiser_id: string;
  advertiser_name: string | null;
}

export const listExclusions = (store: Store): Promise<Exclusion[]> =>
  store.query(
    `SELECT advertiser_id, nullIf(name, '') AS advertiser_name
     FROM (SELECT advertiser_id FROM coupon_exclusions FINAL WHERE excluded) AS exclusions
     LEFT JOIN ${advertiserNamesSql('SELECT advertiser_id FROM coupon_exclusions')} AS names USING advertiser_id ORDER BY advertiser_id`,
  );

/** An unknown id is refused, because a typing mistake would leave the advertiser that was meant eligible. */
export async function setExcluded(store: Store, ids: string[], excluded: boolean): Promise<Exclusion[]> {
  const known = await store.query<{ advertiser_id: string }>(
    `SELECT advertiser_id FROM units WHERE advertiser_id IN {ids:Array(String)}
     UNION ALL SELECT advertiser_id FROM coupon_exclusions WHERE advertiser_id IN {ids:Array(String)}`,
    { ids },
  );
  const unknown = ids.find((id) => !known.some(({ advertiser_id }) => advertiser_id === id));
  if (unknown !== undefined) throw new UserError('not-found', `No advertiser has the id "${unknown}".`);
  await store.insert(
    'coupon_exclusions',
    ids.map((advertiser_id) => ({ advertiser_id, excluded })),
  );
  return listExclusions(store);
}
