/** The frame around every page: signing in, the menu, and which page an address leads to. */
import { QueryClientProvider } from '@tanstack/react-query';
import { Component, type ReactNode, useEffect, useRef } from 'react';
import { createRoot } from 'react-dom/client';
import { hasRole } from '../../lib/base/roles.ts';
import { queryClient, useApiQuery } from './api.ts';
import { ActorProvider, Allowed, useActor } from './components/actor.tsx';
import { EmptyState, Notice, Page } from './components/layout.tsx';
import { capital } from './format.ts';
import { SignInPage } from './pages/sign-in.tsx';
import { PAGES } from './pages.ts';
import { useRoute } from './route.ts';
import { isRestoringScroll, keepScrollPositions } from './scroll.ts';
import { signOut, useSession, watchSession } from './session.ts';

const NotFound = ({ title = 'No such page' }: { title?: string }): ReactNode => (
  <Page title={title}>
    <EmptyState title="There is nothing to show here">
      <a href="#/">See who is at risk</a>
    </EmptyState>
  </Page>
);

/** When a page throws, the menu still works. */
class ErrorBoundary extends Component<{ children: ReactNode }, { failed: boolean }> {
  state = { failed: false };
  static getDerivedStateFromError = () => ({ failed: true });
  render = (): ReactNode => (this.state.failed ? <NotFound title="This page failed" /> : this.props.children);
}

/** Every page's money is converted into one currency, so the frame names it for all of them. */
function CurrencyNote(): ReactNode {
  const currency = useApiQuery<{ currency: string | null }>('status/brief').data?.currency;
  return currency && <p className="muted">Money is in {currency}</p>;
}

function StatusNotice(): ReactNode {
  const { data } = useApiQuery<{ notice: string | null }>('status/brief', {
    refreshSeconds: (status) => (status?.notice ? 2 : 0),
  });
  return data?.notice && <Notice>{data.notice}</Notice>;
}

function Frame(): ReactNode {
  const actor = useActor();
  const { page, id, query } = useRoute();
  const main = useRef<HTMLElement>(null);
  const view = `${page}/${id}/${id && query.source}`;
  const shownView = useRef(view);
  // A new page starts at its top and takes the focus, as it would after a real page load.
  useEffect(() => {
    if (shownView.current === view) return;
    shownView.current = view;
    main.current?.focus({ preventScroll: true });
    if (!isRestoringScroll()) scrollTo(0, 0);
  }, [view]);

  const entry = PAGES.find(({ path }) => path === page);
  const Current = entry?.component ?? NotFound;
  const section = entry?.parent ?? page;
  return (
    <div className="frame">
      <header>
        <button type="button" className="skip" onClick={() => main.current?.focus()}>
          Skip to the page
        </button>
        <p className="brand">adkeep</p>
        <nav aria-label="Pages">
          {PAGES.map(
            ({ path, menu, role = 'viewer' }) =>
              menu && (
                <Allowed key={path} role={role}>
                  <a href={`#/${path}`} aria-current={path === section && 'page'}>
                    <svg viewBox="0 0 16 16" aria-hidden="true">
                      <path d={menu.icon} />
                    </svg>
                    {menu.label}
                  </a>
                </Allowed>
              ),
          )}
        </nav>
        <CurrencyNote />
        <p className="account" title={actor.name}>
          {actor.name} <small>{capital(actor.role)}</small>
        </p>
        <button type="button" className="quiet" onClick={signOut}>
          Sign out
        </button>
      </header>
      <main ref={main} tabIndex={-1}>
        <StatusNotice />
        <ErrorBoundary key={view}>
          {hasRole(actor.role, entry?.role ?? 'viewer') ? (
            <Current />
          ) : (
            <NotFound title={`This page is for ${entry?.role}s`} />
          )}
        </ErrorBoundary>
      </main>
    </div>
  );
}

function Console(): ReactNode {
  const { token, signInError, isSigningIn } = useSession();
  if (isSigningIn) return <div className="skeleton" role="status" aria-label="Signing in" aria-busy />;
  if (!token) return <SignInPage error={signInError} />;
  return (
    <ActorProvider key={token}>
      <Frame />
    </ActorProvider>
  );
}

watchSession();
keepScrollPositions();
createRoot(document.getElementById('console') as HTMLElement).render(
  <QueryClientProvider client={queryClient}>
    <Console />
  </QueryClientProvider>,
);
