/** The frame around every page: signing in, the menu, and which page an address leads to. */
import { Component, type ComponentType, type ReactNode, useEffect, useRef } from 'react';
import { createRoot } from 'react-dom/client';
import { setToken, takeTokenFromLink, useSession } from './api.ts';
import { AtRisk } from './pages/at-risk.tsx';
import { Auction } from './pages/auction.tsx';
import { Coupons } from './pages/coupons.tsx';
import { Data } from './pages/data.tsx';
import { Intents } from './pages/intents.tsx';
import { Models } from './pages/models.tsx';
import { Subject } from './pages/subject.tsx';
import { Upload } from './pages/upload.tsx';
import { Empty, Notice, Page } from './parts/layout.tsx';
import { useRoute } from './route.ts';

/** An icon is a path on a grid of 16. */
const MENU: [page: string, name: string, icon: string][] = [
  ['', 'At risk', 'M1.5 4 6 9l3-3 5.5 6M14.5 8v4h-4'],
  ['intents', 'Intents', 'M8 1.5a6.5 6.5 0 1 0 .01 0M8 5.5a2.5 2.5 0 1 0 .01 0'],
  ['coupons', 'Coupons', 'M1.5 3.5h13v3a1.5 1.5 0 0 0 0 3v3h-13v-3a1.5 1.5 0 0 0 0-3zM10 6 6 10'],
  ['auction', 'Auction', 'M1.5 13.5v-6h4.3v6m0 0v-11h4.4v11m0-4h4.3v4h-13'],
  ['models', 'Models', 'm8 1.5 6 3.2v6.6l-6 3.2-6-3.2V4.7zM2 4.7 8 8l6-3.3M8 8v6.5'],
  ['data', 'Data', 'M2 2.5h12v11H2zM2 6.2h12M2 9.8h12M6 6.2v7.3'],
];

const PAGES = new Map<string, ComponentType>(
  Object.entries({
    '': AtRisk,
    units: Subject,
    advertisers: Subject,
    intents: Intents,
    coupons: Coupons,
    auction: Auction,
    models: Models,
    data: Data,
    upload: Upload,
  }),
);

const Lost = ({ title = 'No such page' }: { title?: string }): ReactNode => (
  <Page title={title}>
    <Empty title="There is nothing to show here">
      <a href="#/">See who is at risk</a>
    </Empty>
  </Page>
);

/** A page that throws leaves the menu standing. */
class Guard extends Component<{ children: ReactNode }, { failed: boolean }> {
  state = { failed: false };
  static getDerivedStateFromError = () => ({ failed: true });
  render = (): ReactNode => (this.state.failed ? <Lost title="This page failed" /> : this.props.children);
}

const SignIn = ({ refusal }: { refusal: string }): ReactNode => (
  <main className="sign-in">
    <form className="card stack" action={(form) => setToken(String(form.get('token')).trim())}>
      <p className="brand">adkeep</p>
      <h1>Sign in</h1>
      <p className="muted">Open the link that adkeep printed when it started, or paste your token.</p>
      {refusal && <Notice tone="bad">{refusal}</Notice>}
      <label className="field">
        Token
        <input name="token" type="password" autoComplete="current-password" required />
      </label>
      <button type="submit" className="primary">
        Sign in
      </button>
    </form>
  </main>
);

function Console(): ReactNode {
  const [{ token, refusal }, { page, id, query }] = [useSession(), useRoute()];
  const main = useRef<HTMLElement>(null);
  const view = `${page}/${id}/${id && query.source}`;
  const shown = useRef(view);
  useEffect(() => {
    if (shown.current === view) return;
    shown.current = view;
    main.current?.focus();
    scrollTo(0, 0);
  }, [view]);

  if (!token) return <SignIn refusal={refusal} />;
  const Current = PAGES.get(page) ?? Lost;
  const section = Current === Subject ? '' : Current === Upload ? 'data' : page;
  return (
    <div className="frame">
      <header>
        <button type="button" className="skip" onClick={() => main.current?.focus()}>
          Skip to the page
        </button>
        <p className="brand">adkeep</p>
        <nav aria-label="Pages">
          {MENU.map(([target, name, icon]) => (
            <a key={target} href={`#/${target}`} aria-current={target === section && 'page'}>
              <svg viewBox="0 0 16 16" aria-hidden="true">
                <path d={icon} />
              </svg>
              {name}
            </a>
          ))}
        </nav>
        <button type="button" className="quiet" onClick={() => setToken('')}>
          Sign out
        </button>
      </header>
      <main ref={main} tabIndex={-1}>
        <Guard key={view + token}>
          <Current />
        </Guard>
      </main>
    </div>
  );
}

takeTokenFromLink();
addEventListener('hashchange', takeTokenFromLink);
createRoot(document.getElementById('console') as HTMLElement).render(<Console />);
