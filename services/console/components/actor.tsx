/** Tells the pages who is signed in, so that they offer only what that person may do. */
import { createContext, type ReactNode, use } from 'react';
import { type Actor, hasRole, type Role } from '../../../lib/base/roles.ts';
import { useApiQuery } from '../api.ts';
import { QueryBoundary } from './layout.tsx';

const ActorContext = createContext<Actor>({ name: '', role: 'viewer', owners: [] });

export function ActorProvider({ children }: { children: ReactNode }): ReactNode {
  const query = useApiQuery<Actor>('me');
  if (query.data) return <ActorContext value={query.data}>{children}</ActorContext>;
  return (
    <main>
      <QueryBoundary query={query}>{() => null}</QueryBoundary>
    </main>
  );
}

export const useActor = (): Actor => use(ActorContext);

export const useHasRole = (role: Role): boolean => hasRole(useActor().role, role);

/** Shows its children to those who have this role or a higher one. */
export const Allowed = ({ role, children }: { role: Role; children: ReactNode }): ReactNode =>
  useHasRole(role) && children;
