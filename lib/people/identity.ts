/** Decides who a person is, and which role they have, from what the identity provider claims about them. */
import { UserError } from '../base/errors.ts';
import type { Actor, Role } from '../base/roles.ts';

export interface Person {
  name: string;
  /** Their role when they last signed in. It is null until they have. */
  role: Role | null;
  signed_in_at: string | null;
  owners: string[];
}

interface GroupSettings {
  oidcGroupsClaim: string;
  oidcAdminGroups?: string;
  oidcManagerGroups?: string;
  oidcViewerGroups?: string;
}

/** Providers and admins differ in how they capitalize an address. */
export const normalizeName = (name: string): string => name.trim().toLowerCase();

/** A person gets the highest role that any of their groups has. One who is in none of them is refused. */
export function identifyPerson(claims: Record<string, unknown>, settings: GroupSettings): Omit<Actor, 'owners'> {
  // An address that the provider says it has not verified could be anybody's.
  const address = String(claims.email_verified) === 'false' ? undefined : (claims.email ?? claims.preferred_username);
  const name = normalizeName(String(address ?? claims.sub));
  const groups = [claims[settings.oidcGroupsClaim] ?? []].flat();
  const groupsByRole: [Role, string | undefined][] = [
    ['admin', settings.oidcAdminGroups],
    ['manager', settings.oidcManagerGroups],
    ['viewer', settings.oidcViewerGroups],
  ];
  const match = groupsByRole.find(([, listed]) =>
    listed?.split(',').some((group) => group.trim() === '*' || groups.includes(group.trim())),
  );
  if (match) return { name, role: match[0] };
  const cause =
    groups.length > 0
      ? 'none of their groups has a role here'
      : `the identity provider sent no groups in the claim "${settings.oidcGroupsClaim}"`;
  throw new UserError('invalid', `${name} cannot use adkeep, because ${cause}. Ask whoever runs adkeep.`);
}
