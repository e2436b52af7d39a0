/** The console's only way to its data: the public API, with the user's token. */
import { useEffect, useState, useSyncExternalStore } from 'react';

export class ApiError extends Error {
  readonly code: string;

  constructor({ code, message }: { code: string; message: string }) {
    super(message);
    this.code = code;
  }
}

const TOKEN_KEY = 'adkeep-token';

/** `changes` counts what the user has changed on the server, so that every view reads its data again. */
let session = { token: localStorage.getItem(TOKEN_KEY) ?? '', refusal: '', changes: 0 };
const listeners = new Set<() => void>();

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

function update(change: Partial<typeof session>): void {
  session = { ...session, ...change };
  for (const listener of listeners) listener();
}

export const useSession = (): typeof session => useSyncExternalStore(subscribe, () => session);

const WRONG_TOKEN = 'That token is wrong. Check it, or ask whoever runs adkeep for a new link.';

export function setToken(token: string, refusal = ''): void {
  // A header cannot carry anything else.
  if (/[^ -~]/.test(token)) [token, refusal] = ['', WRONG_TOKEN];
  localStorage.setItem(TOKEN_KEY, token);
  update({ token, refusal });
}

/** A fragment never reaches a server's log. It is taken out of the address bar too. */
export function takeTokenFromLink(): void {
  if (!location.hash.startsWith('#token=')) return;
  setToken(new URLSearchParams(location.hash.slice(1).replaceAll('+', '%2B')).get('token') ?? '');
  location.replace('#/');
}

const UNREACHABLE = { code: 'unreachable', message: 'adkeep does not answer. Check that it is still running.' };

/** Paths are relative, so the console also works under a proxy's prefix. */
export async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const { token } = session;
  const response = await fetch(`v1/${path}`, { ...init, headers: { authorization: `Bearer ${token}` } }).catch(() => {
    throw new ApiError(UNREACHABLE);
  });
  if (response.ok) return response;
  const error = new ApiError(await response.json().catch(() => UNREACHABLE));
  if (token === session.token && error.code === 'unauthorized') setToken('', WRONG_TOKEN);
  if (token === session.token && error.code === 'forbidden' && !init.method) setToken('', error.message);
  throw error;
}

export async function post<Result>(path: string, body: object = {}): Promise<Result> {
  return (await request(path, { method: 'POST', body: JSON.stringify(body) })).json();
}

export interface Remote<Data> {
  data?: Data;
  error?: ApiError;
  /** `data` answers an earlier question, and the new answer is on its way. */
  stale: boolean;
  retry(): void;
}

/** Reads `path`, again every few `seconds` while the tab is in view. With a `body`, the question is a POST. */
export function useData<Data>(path: string, { seconds, body }: { seconds?: number; body?: object } = {}): Remote<Data> {
  const { changes } = useSession();
  const [answer, setAnswer] = useState<{ question?: string; data?: Data; error?: ApiError }>({});
  const [tries, setTries] = useState(0);
  const json = JSON.stringify(body);
  const question = `${path} ${json}`;

  // `changes` and `tries` are there to ask again.
  useEffect(() => {
    const stop = new AbortController();
    request(path, { signal: stop.signal, ...(json && { method: 'POST', body: json }) })
      .then((response) => response.json())
      .then(
        (data) => stop.signal.aborted || setAnswer({ question, data }),
        (error) =>
          stop.signal.aborted ||
          setAnswer((last) => ({ question, error, data: last.question === question ? last.data : undefined })),
      );
    return () => stop.abort();
  }, [question, changes, tries]);

  // The wait starts when an answer is in, so a slow server is never asked twice at once.
  useEffect(() => {
    if (!seconds || answer.question !== question) return;
    const timer = setInterval(() => {
      if (document.hidden) return;
      clearInterval(timer);
      setTries((count) => count + 1);
    }, 1000 * seconds);
    return () => clearInterval(timer);
  }, [seconds, answer, question]);

  return { ...answer, stale: answer.question !== question, retry: () => setTries(tries + 1) };
}

export interface Action {
  run(work: () => Promise<unknown>): Promise<void>;
  busy: boolean;
  error?: ApiError;
}

/** For something that the user does. When it has worked, every view is read again. */
export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, 'run'>>({ busy: false });
  async function run(work: () => Promise<unknown>): Promise<void> {
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
      update({ changes: session.changes + 1 });
    } catch (error) {
      setState({ busy: false, error: error as ApiError });
    }
  }
  return { ...state, run };
}
