/**
 * Removes erased advertisers from every table. Rows are matched by the salted hashes of their ids, so a killed erasure can
 * be finished without them, and no id is left behind in ClickHouse's record of mutations. Every step is safe to repeat.
 */

import type { Progress } from '../base/progress.ts';
import { redactErasedIds } from '../people/audit.ts';
import { chunkIds } from '../platform/clickhouse/engine.ts';
import type { Store } from '../platform/clickhouse/store.ts';
import { ALIAS_PREFIX, createErasureScreen, HASH_LENGTH, hashIdentity, type Identity } from '../records/erasure.ts';
import { deleteAlerts, deleteRows, listTables, mutate } from './store.ts';

type Erased = { salt: string; hashes: string[] };

/** How many rows were changed, by table. */
export type RowCounts = Record<string, number>;

/** `hashIdentity` in SQL. The parts after the kind are expressions. */
const hashSql = ([kind, ...parts]: Identity): string =>
  `lower(substring(hex(SHA256(concatWithSeparator('\\t', {salt:String}, '${kind}', ${parts}))), 1, ${HASH_LENGTH}))`;
const isErased = (...identity: Identity): string => `${hashSql(identity)} IN {hashes:Array(String)}`;
const alias = (kind: 'advertiser' | 'ad', id: string): string =>
  `if(${isErased(kind, id)}, concat('${ALIAS_PREFIX}', ${hashSql([kind, id])}), ${id})`;

/** Lists the advertiser and its units, in every source and in the auction logs. */
export async function listIdentities(store: Store, advertiserId: string): Promise<Identity[]> {
  const params = { advertiserId };
  const [units, ads] = await Promise.all([
    store.query<{ source: string; unit_id: string; is_own: boolean }>(
      `SELECT source, unit_id, toBool(advertiser_id = {advertiserId:String}) AS is_own FROM units
       WHERE unit_id IN (SELECT unit_id FROM unit_facts WHERE advertiser_id = {advertiserId:String} OR unit_id = {advertiserId:String})`,
      params,
    ),
    store.query<{ id: string }>(
      `SELECT DISTINCT ad.unit_id AS id FROM auctions ARRAY JOIN candidates AS ad
       WHERE if(ad.advertiser_id = '', ad.unit_id, ad.advertiser_id) = {advertiserId:String}`,
      params,
    ),
  ]);
  const own = units.filter(({ is_own }) => is_own);
  // An ad has no source, so an id that another advertiser also uses in some source does not say whose ad it is.
  const shared = new Set(units.filter(({ is_own }) => !is_own).map(({ unit_id }) => unit_id));
  const adIds = new Set([
    ...ads.map(({ id }) => id),
    ...own.map(({ unit_id }) => unit_id).filter((id) => !shared.has(id)),
  ]);
  return [
    ['advertiser', advertiserId],
    ...own.map(({ source, unit_id }): Identity => ['unit', source, unit_id]),
    ...[...adIds].map((id): Identity => ['ad', id]),
  ];
}

/** Whether anything names this advertiser, although it has no units. */
export async function isAdvertiserNamed(store: Store, advertiserId: string): Promise<boolean> {
  for (const { table, columns } of await listTables(store)) {
    if (!columns.includes('advertiser_id')) continue;
    const sql = `SELECT 1 FROM ${table} WHERE advertiser_id = {advertiserId:String} LIMIT 1`;
    if ((await store.query(sql, { advertiserId })).length > 0) return true;
  }
  return false;
}

function buildCondition(columns: string[]): string {
  const unit = columns.includes('source') ? isErased('unit', 'source', 'unit_id') : isErased('ad', 'unit_id');
  const conditions = [
    columns.includes('advertiser_id') && isErased('advertiser', 'advertiser_id'),
    columns.includes('unit_id') && unit,
  ];
  return conditions.filter(Boolean).join(' OR ');
}

/** Lists the days that have the erased advertisers' reports. */
export async function listErasedDays(
  store: Store,
  { salt, hashes }: Erased,
): Promise<{ source: string; days: number[] }[]> {
  const where = buildCondition(['advertiser_id', 'source', 'unit_id']);
  const sql = `SELECT source, groupUniqArray(day) AS days FROM reports WHERE ${where} GROUP BY source`;
  const chunks = [];
  for (const chunk of chunkIds(hashes))
    chunks.push(await store.query<{ source: string; days: number[] }>(sql, { salt, hashes: chunk }));
  return chunks.flat();
}

/** A column of the sort key cannot be updated, so the rows are written again with their new values. */
async function rewriteRows(
  store: Store,
  table: string,
  replacements: string,
  where: string,
  erased: Erased,
): Promise<number> {
  await store.execute(
    `INSERT INTO ${table} SELECT * REPLACE (${replacements}) FROM (SELECT * FROM ${table} WHERE ${where})`,
    erased,
  );
  return deleteRows(store, table, where, erased);
}

/** A coupon's id is `coupon:DAY:ADVERTISER`. */
const COUPON_PREFIX_LENGTH = 'coupon:2026-01-01:'.length;
const couponAdvertiser = (id: string): string => `substring(${id}, ${COUPON_PREFIX_LENGTH + 1})`;
const isErasedCoupon = (id: string): string =>
  `startsWith(${id}, 'coupon:') AND ${isErased('advertiser', couponAdvertiser(id))}`;
const aliasCoupon = (id: string): string =>
  `concat(left(${id}, ${COUPON_PREFIX_LENGTH}), ${alias('advertiser', couponAdvertiser(id))})`;

/** Amounts stay, so that budgets still add up. An anonymous coupon has no destinations, and so is not sent again. */
async function anonymizeCoupons(store: Store, erased: Erased): Promise<number> {
  await rewriteRows(
    store,
    'redemptions',
    `${aliasCoupon('coupon_id')} AS coupon_id`,
    isErasedCoupon('coupon_id'),
    erased,
  );
  const namesErased = `arrayExists(chosen -> ${isErased('advertiser', "JSONExtractString(chosen, 'advertiser_id')")}, JSONExtractArrayRaw(value, 'chosen'))`;
  await mutate(
    store,
    'decisions',
    `UPDATE value = JSONMergePatch(value, '{"chosen":[]}')`,
    `startsWith(key, 'coupon-plan/') AND ${namesErased}`,
    erased,
  );
  const replacements = `${aliasCoupon('id')} AS id, ${alias('advertiser', 'advertiser_id')} AS advertiser_id, [] AS destinations`;
  const coupons = await rewriteRows(store, 'coupons', replacements, isErased('advertiser', 'advertiser_id'), erased);
  // These go last, or the outbox would take the coupons for unsent and send them again.
  await deleteRows(store, 'outbox_attempts', isErasedCoupon('id'), erased);
  return coupons;
}

/** Bids and prices stay, and each ad keeps one alias, so that the logs replay to the same results. */
async function anonymizeAuctions(store: Store, table: string, erased: Erased): Promise<number> {
  const candidate = `(ad.bid, ad.pctr, ad.pcvr, ad.pacr, ad.item_price, ad.budget_left,
    ${alias('ad', 'ad.unit_id')}, ${alias('advertiser', 'ad.advertiser_id')}, ad.category)`;
  const shown = `(${alias('ad', 'ad.unit_id')}, ad.slot, ad.cpc, ad.clicked, ad.carted, ad.converted, ad.gmv)`;
  const change = `UPDATE candidates = arrayMap(ad -> ${candidate}, candidates), shown = arrayMap(ad -> ${shown}, shown)`;
  const where = `arrayExists(ad -> ${isErased('ad', 'ad.unit_id')} OR ${isErased('advertiser', 'ad.advertiser_id')}, candidates)`;
  return mutate(store, table, change, where, erased);
}

async function eraseHolds(store: Store, erased: Erased): Promise<void> {
  const isTheirs = isErased('advertiser', 'hold.advertiser_id');
  for (const column of ['absences', 'outliers']) {
    const change = `UPDATE ${column} = arrayFilter(hold -> NOT ${isTheirs}, ${column})`;
    await mutate(store, 'holds', change, `arrayExists(hold -> ${isTheirs}, ${column})`, erased);
  }
  await deleteRows(store, 'releases', `${isErased('advertiser', 'id')} OR ${isErased('unit', 'source', 'id')}`, erased);
}

/** These tables keep their rows, or have a step of their own. The windows are discarded whole. */
const HANDLED_APART = ['alerts', 'coupons', 'feedback', 'windows'];

export async function eraseRows(
  store: Store,
  erased: Erased,
  progress: Progress,
): Promise<{ removed: RowCounts; anonymized: RowCounts }> {
  const alerts = await deleteAlerts(store, buildCondition(['advertiser_id', 'source', 'unit_id']), erased);
  const removed: RowCounts = { alerts };
  const tables = (await listTables(store)).filter(
    ({ table, columns }) => buildCondition(columns) && !HANDLED_APART.includes(table),
  );
  for (const [index, { table, columns }] of tables.entries()) {
    progress(`Erasing from ${table}`, index / tables.length);
    removed[table] = await deleteRows(store, table, buildCondition(columns), erased);
  }
  progress('Anonymizing', 0);
  await eraseHolds(store, erased);
  // A reason may quote a value of the rejected record.
  const quotesId = `arrayExists(id -> ${isErased('advertiser', 'id')} OR ${isErased('ad', 'id')}, extractAll(arrayStringConcat(reasons), '"([^"]*)"'))`;
  removed.rejections = await deleteRows(store, 'rejections', quotesId, erased);
  await anonymizeAuctions(store, 'staged_auctions', erased);
  const anonymized = {
    auctions: await anonymizeAuctions(store, 'auctions', erased),
    feedback: await rewriteRows(
      store,
      'feedback',
      `${alias('ad', 'unit_id')} AS unit_id`,
      isErased('ad', 'unit_id'),
      erased,
    ),
    coupons: await anonymizeCoupons(store, erased),
    models: await anonymizeModels(store, erased),
    audit_log: await anonymizeAuditLog(store, erased),
  };
  return { removed, anonymized };
}

/** The entries stay, with who and when. The new version of each is written before the old one is deleted. */
async function anonymizeAuditLog(store: Store, { salt, hashes }: Erased): Promise<number> {
  const { isErasedId } = createErasureScreen(salt, new Set(hashes));
  const entries = await store.query<{ details: string; hash: string }>(
    'SELECT *, hex(sipHash64(details)) AS hash FROM audit_log',
  );
  const changed = entries.flatMap(({ hash, ...entry }) => {
    const details = JSON.stringify(redactErasedIds(JSON.parse(entry.details), isErasedId));
    return details === entry.details ? [] : { hash, entry: { ...entry, details } };
  });
  await store.insert(
    'audit_log',
    changed.map(({ entry }) => entry),
  );
  for (const old of chunkIds(changed.map(({ hash }) => hash))) {
    await deleteRows(store, 'audit_log', 'hex(sipHash64(details)) IN {old:Array(String)}', { old });
  }
  return changed.length;
}

/** In a model's JSON, the ids that have embeddings are strings of the form `KIND\\tSOURCE\\tID`. */
const EMBEDDING_ID = /"(?:unit|advertiser)\\t(?:[^"\\]|\\.)*"/g;

/** Renames the erased ids in every model's vocabulary. Their rows stay, so that no other id's row moves. */
async function anonymizeModels(store: Store, { salt, hashes }: Erased): Promise<number> {
  const erased = new Set(hashes);
  function anonymize(quoted: string): string {
    const [kind, source, ...rest] = (JSON.parse(quoted) as string).split('\t');
    const identity: Identity = kind === 'unit' ? ['unit', source, rest.join('\t')] : ['advertiser', rest.join('\t')];
    return erased.has(hashIdentity(salt, identity)) ? '"erased"' : quoted;
  }
  let changed = 0;
  for (const { id } of await store.query<{ id: string }>(
    'SELECT DISTINCT id FROM models SETTINGS apply_deleted_mask = 0',
  )) {
    const versions = await store.query<{ card: string; model: string; time: string; hash: string }>(
      'SELECT *, hex(sipHash64(model)) AS hash FROM models WHERE id = {id:String} SETTINGS apply_deleted_mask = 0',
      { id },
    );
    const isListed = (await store.query('SELECT 1 FROM models WHERE id = {id:String}', { id })).length > 0;
    for (const { hash, ...row } of versions) {
      const model = row.model.replace(EMBEDDING_ID, anonymize);
      if (model === row.model) continue;
      if (isListed) await store.insert('models', [{ ...row, model }]);
      await deleteRows(store, 'models', 'id = {id:String} AND hex(sipHash64(model)) = {hash:String}', { id, hash });
      changed++;
    }
  }
  return changed;
}
