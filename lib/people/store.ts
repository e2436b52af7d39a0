/** What is stored about people: their last sign-in, their owners, and the sessions that were ended. */
import { randomUUID } from 'node:crypto';
import type { Actor } from '../base/roles.ts';
import { decideOnce } from '../platform/clickhouse/decisions.ts';
import { listState, putState, readState } from '../platform/clickhouse/key-value.ts';
import type { Store } from '../platform/clickhouse/store.ts';
import type { Session } from '../platform/http/tokens.ts';
import { normalizeName, type Person } from './identity.ts';

const SIGN_INS = 'people/sign-ins/';
const OWNERS = 'people/owners/';
const SPENT_LINKS = 'people/spent-links/';
const ENDED_SESSIONS = 'people/ended-sessions/';

export type OwnerMapping = Pick<Person, 'name' | 'owners'>;

export const recordSignIn = (store: Store, person: Omit<Actor, 'owners'>): Promise<void> =>
  putState(store, SIGN_INS + person.name, { ...person, signed_in_at: new Date().toISOString() });

/** Replaces a person's owners. They need not have signed in yet. */
export async function mapOwners(store: Store, name: string, owners: string[]): Promise<OwnerMapping> {
  const mapping = { name: normalizeName(name), owners: [...new Set(owners)] };
  await putState(store, OWNERS + mapping.name, mapping);
  return mapping;
}

/** Lists everyone who has signed in or has owners, by name. */
export async function listPeople(store: Store): Promise<Person[]> {
  const signIns = await listState<Omit<Person, 'owners'>>(store, SIGN_INS);
  const people = new Map<string, Person>(signIns.map((signIn) => [signIn.name, { ...signIn, owners: [] }]));
  for (const { name, owners } of await listState<OwnerMapping>(store, OWNERS)) {
    if (owners.length > 0) people.set(name, { name, role: null, signed_in_at: null, ...people.get(name), owners });
  }
  return [...people.values()].sort((one, other) => one.name.localeCompare(other.name));
}

export const endSession = (store: Store, { id }: Session): Promise<void> => putState(store, ENDED_SESSIONS + id, true);

/** Ends a link's session. Of several requests that use one link at the same time, this is true for one only. */
export async function spendLink(store: Store, link: Session): Promise<boolean> {
  const attempt = randomUUID();
  const winner = await decideOnce(store, SPENT_LINKS + link.id, attempt);
  await endSession(store, link);
  return winner === attempt;
}

/** The store is asked on every request, so a sign-out or a new mapping holds at once on every replica. */
export async function resumeSession(store: Store, { id, name, role }: Session): Promise<Actor | undefined> {
  const [hasEnded, mapping] = await Promise.all([
    readState(store, ENDED_SESSIONS + id),
    readState<OwnerMapping>(store, OWNERS + name),
  ]);
  return hasEnded ? undefined : { name, role, owners: mapping?.owners ?? [] };
}
