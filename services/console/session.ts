/** The user's token, which is kept in the browser's local storage. */
import { useSyncExternalStore } from 'react';

interface Session {
  token: string;
  /** Why the server refused the last token, if it did. */
  signInError: string;
}

const TOKEN_KEY = 'adkeep-token';
export const WRONG_TOKEN = 'That token is wrong, or has expired. Check it, or ask whoever runs adkeep.';
const EXPIRED_LINK = 'That link has expired. Paste the token from the file “token” in adkeep’s data folder.';

let session: Session = { token: localStorage.getItem(TOKEN_KEY) ?? '', signInError: '' };
const listeners = new Set<() => void>();

export function onSessionChange(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const getSession = (): Session => session;
export const useSession = (): Session => useSyncExternalStore(onSessionChange, getSession);

function saveSession(next: Session): void {
  localStorage.setItem(TOKEN_KEY, next.token);
  session = next;
  for (const listener of listeners) listener();
}

export const signOut = (signInError = ''): void => saveSession({ token: '', signInError });

export function signIn(token: string): void {
  // An HTTP header can carry only printable ASCII, so any other token must be wrong.
  if (/[^ -~]/.test(token)) signOut(WRONG_TOKEN);
  else if (token !== session.token) saveSession({ token, signInError: '' });
}

/** The token in a link that adkeep prints expires soon, so it is exchanged for a session's. */
async function startSession(linkToken: string): Promise<void> {
  const response = await fetch('v1/sessions', { method: 'POST', headers: { authorization: `Bearer ${linkToken}` } });
  if (!response.ok) throw new Error('The link was refused.');
  signIn((await response.json()).token);
}

/** The link's token is in the URL's fragment, which never reaches a server's log. It is removed from the address bar. */
export function signInFromLink(): void {
  if (!location.hash.startsWith('#token=')) return;
  const token = new URLSearchParams(location.hash.slice(1).replaceAll('+', '%2B')).get('token') ?? '';
  // An old link does not sign out someone who is still signed in.
  if (token.startsWith('link.')) startSession(token).catch(() => session.token || signOut(EXPIRED_LINK));
  else signIn(token);
  location.replace('#/');
}
