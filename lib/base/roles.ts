/** Who is acting, and what their role allows. The server and the console share this. */

/** Each role may do all that those before it may. */
const ROLES = ['viewer', 'manager', 'admin'] as const;

export type Role = (typeof ROLES)[number];

/** A person or a token. */
export interface Actor {
  /** A person's e-mail address, or a token's name, such as "main token". */
  name: string;
  role: Role;
  /** The owners, as the reports name them, whose advertisers this person starts on. They limit nothing. */
  owners: string[];
}

export const hasRole = (role: Role, needed: Role): boolean => ROLES.indexOf(role) >= ROLES.indexOf(needed);
