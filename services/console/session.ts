/** The session's token. It is kept in local storage, so all the browser's tabs sign in and out together. */
import { useSyncExternalStore } from 'react';

interface Session {
  token: string;
  /** Why the last sign-in failed, or the last session ended. */
  signInError: string;
  isSigningIn?: boolean;
}

const TOKEN_KEY = 'adkeep-token';
/** Under this key, a tab keeps its sign-in and the page that it was on while it is at the identity provider. */
const FLOW_KEY = 'adkeep-sign-in';

export const UNREACHABLE = { code: 'unreachable', message: 'adkeep does not answer. Check that it is still running.' };
const WRONG_TOKEN = 'That token is wrong, or has expired. Check it, or ask whoever runs adkeep.';
const EXPIRED_LINK =
  'That link has expired, or has been used. Paste the token from the file “token” in adkeep’s data folder.';
const NOT_ENDED = 'This browser is signed out, but adkeep did not answer, so the session lasts until it expires.';

const readSession = (): Session => ({ token: localStorage.getItem(TOKEN_KEY) ?? '', signInError: '' });

let session = readSession();
const listeners = new Set<() => void>();

export function onSessionChange(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const getSession = (): Session => session;
export const useSession = (): Session => useSyncExternalStore(onSessionChange, getSession);

function showSession(next: Session): void {
  session = next;
  for (const listener of listeners) listener();
}

function saveSession(next: Session): void {
  localStorage.setItem(TOKEN_KEY, next.token);
  showSession(next);
}

export const forgetSession = (signInError = ''): void => saveSession({ token: '', signInError });

const authorize = (token: string): RequestInit => ({ headers: { authorization: `Bearer ${token}` } });

/** Calls a route that starts or ends a session. `refusal` is the message for a token that adkeep does not know. */
async function call<Result>(path: string, init: RequestInit, refusal = WRONG_TOKEN): Promise<Result> {
  const response = await fetch(path, { method: 'POST', ...init }).catch(() => undefined);
  const body = await response?.json().catch(() => undefined);
  if (response?.ok) return body;
  throw new Error(response?.status === 401 ? refusal : (body ?? UNREACHABLE).message);
}

/** An attempt that fails, as an old link does, does not sign out someone who is still signed in. */
async function startSession(attempt: () => Promise<{ token: string }>): Promise<void> {
  showSession({ token: '', signInError: '', isSigningIn: true });
  try {
    saveSession({ token: (await attempt()).token, signInError: '' });
  } catch (error) {
    showSession({ ...readSession(), signInError: (error as Error).message });
  }
}

/** The browser keeps a session in place of the token, so that signing out leaves nothing in it that still works. */
export const signInWithToken = (token: string): Promise<void> =>
  startSession(async () => {
    // An HTTP header can carry only printable ASCII, so any other token must be wrong.
    if (/[^ -~]/.test(token)) throw new Error(WRONG_TOKEN);
    if (/^(session|person)\.\d+\./.test(token)) return { token };
    return call('v1/sessions', authorize(token), token.startsWith('link.') ? EXPIRED_LINK : WRONG_TOKEN);
  });

export async function goToProvider(): Promise<void> {
  try {
    const body = JSON.stringify({ redirect_uri: location.origin + location.pathname });
    const { url, flow } = await call<{ url: string; flow: string }>('sign-in/start', { body });
    sessionStorage.setItem(FLOW_KEY, JSON.stringify({ flow, page: location.hash }));
    location.assign(url);
  } catch (error) {
    showSession({ token: '', signInError: (error as Error).message });
  }
}

export async function signOut(): Promise<void> {
  const { token } = session;
  forgetSession();
  const ending = fetch('v1/sessions/current', { ...authorize(token), method: 'DELETE', keepalive: true });
  const status = (await ending.catch(() => undefined))?.status;
  if (status !== 200 && status !== 401 && !session.token) forgetSession(NOT_ENDED);
}

function signInFromProvider(): void {
  const query = location.search;
  if (!new URLSearchParams(query).has('state')) return;
  const { flow = '', page = '' } = JSON.parse(sessionStorage.getItem(FLOW_KEY) ?? '{}');
  sessionStorage.removeItem(FLOW_KEY);
  history.replaceState(null, '', location.pathname + page);
  void startSession(() => call('sign-in/finish', { body: JSON.stringify({ flow, query }) }));
}

/** The link's token is in the URL's fragment, which never reaches a server's log. It is removed from the address bar. */
function signInFromLink(): void {
  if (!location.hash.startsWith('#token=')) return;
  void signInWithToken(new URLSearchParams(location.hash.slice(1).replaceAll('+', '%2B')).get('token') ?? '');
  location.replace('#/');
}

/** Completes any sign-in that the address holds, and from then on follows the other tabs. */
export function watchSession(): void {
  signInFromProvider();
  signInFromLink();
  addEventListener('hashchange', signInFromLink);
  addEventListener('storage', () => {
    if (readSession().token !== session.token) showSession(readSession());
  });
}
