/** Models, the settings that they are trained with, and which of them is the champion. */
import { createHash } from 'node:crypto';
import type { ChurnModel } from '../churn/model/model.ts';
import type { ChurnSettings } from '../churn/model/settings.ts';
import type { Verdict } from '../churn/training/gate.ts';
import { decideOnce, decisionsUnder } from '../platform/clickhouse/decisions.ts';
import { notesUnder, putNote } from '../platform/clickhouse/key-value.ts';
import type { Store } from '../platform/clickhouse/store.ts';

/** Each level and task has a champion of its own. */
export type Kind = Pick<ChurnSettings, 'level' | 'task'>;

/** Auction mechanisms are kept, listed and promoted as one more kind. */
export const AUCTION = { level: 'request', task: 'auction' } as const;
export type AnyKind = Record<keyof Kind, string>;

export const keyOf = ({ level, task }: AnyKind): string => `${level}/${task}`;

/** All that is known of a model but its weights. */
export interface Card extends AnyKind {
  id: string;
  trained_at: string;
  first_day: string;
  last_day: string;
  gate: Pick<Verdict, 'passed' | 'reason' | 'against'>;
}

export type ChurnCard = Card &
  Kind &
  Pick<ChurnModel, 'settings' | 'windows' | 'positives' | 'validation' | 'threshold' | 'weak' | 'intent'> & {
    gate: Verdict;
  };

export const putModel = (store: Store, card: Card, model: object): Promise<void> =>
  store.insert('models', [{ id: card.id, card: JSON.stringify(card), model: JSON.stringify(model) }]);

/** Newest first. */
export async function modelCards(store: Store): Promise<Card[]> {
  const rows = await store.query<{ card: string }>('SELECT card FROM models FINAL ORDER BY time DESC, id');
  return rows.map(({ card }) => JSON.parse(card));
}

/** The last few that were read. An id stands for what went into a model, so its weights never change. */
const loaded = new Map<string, unknown>();

export async function readModel<Model = ChurnModel>(store: Store, id: string): Promise<Model> {
  const known = loaded.get(id);
  if (known) return known as Model;
  const [row] = await store.query<{ model: string }>('SELECT model FROM models WHERE id = {id:String} LIMIT 1', { id });
  const model: Model = JSON.parse(row.model);
  if (loaded.size >= 12) loaded.clear();
  loaded.set(id, model);
  return model;
}

/** One change of champion. */
export interface Reign {
  model: string;
  /** No challenger takes over from a pinned champion. */
  pinned: boolean;
  by: 'gate' | 'promote' | 'pin' | 'unpin' | 'rollback';
}

/** Oldest first, so the last names the champion. */
export async function reignsOf(store: Store, kind: AnyKind): Promise<Reign[]> {
  return (await decisionsUnder<Reign>(store, `champion/${keyOf(kind)}/`)).map(({ value }) => value);
}

/** The id of the one in use, without reading those before it. */
export async function championOf(store: Store, kind: AnyKind): Promise<string | undefined> {
  const [last] = await store.query<{ value: string }>(
    'SELECT value FROM decisions WHERE startsWith(key, {prefix:String}) ORDER BY key DESC, time LIMIT 1',
    { prefix: `champion/${keyOf(kind)}/` },
  );
  return last && (JSON.parse(last.value) as Reign).model;
}

/** The id of each churn champion, in one query. */
export async function championIds(store: Store): Promise<string[]> {
  const changes = await decisionsUnder<Reign>(store, 'champion/');
  const champions = new Map(changes.map(({ key, value }) => [key.slice(0, key.lastIndexOf('/')), value.model]));
  champions.delete(`champion/${keyOf(AUCTION)}`);
  return [...champions.values()];
}

/** Proposes the change that follows `past`, and says whether it stands: another run may have made that change first. */
export async function changeChampion(store: Store, kind: AnyKind, past: Reign[], next: Reign): Promise<boolean> {
  const standing = await decideOnce(store, `champion/${keyOf(kind)}/${String(past.length).padStart(8, '0')}`, next);
  return standing.model === next.model && standing.pinned === next.pinned;
}

export const keepSettings = (store: Store, settings: ChurnSettings): Promise<void> =>
  putNote(store, `settings/${keyOf(settings)}`, settings);

/** Of each kind, the last kept first. */
export const keptSettings = (store: Store): Promise<ChurnSettings[]> => notesUnder(store, 'settings/');

/** What ends a model's or a mechanism's id. */
export const digestOf = (model: object): string =>
  createHash('sha256').update(JSON.stringify(model)).digest('hex').slice(0, 8);
