/** The console's only way to its data: the public API, called with the user's token through TanStack Query. */
import {
  keepPreviousData,
  QueryClient,
  type UseMutationResult,
  type UseQueryResult,
  useMutation,
  useQuery,
} from '@tanstack/react-query';
import type { Progress } from '../../lib/base/progress.ts';
import type { Ambiguity } from '../../lib/ingest/files/errors.ts';
import { type Query, withQuery } from './route.ts';
import { forgetSession, getSession, onSessionChange, UNREACHABLE } from './session.ts';

export class ApiError extends Error {
  readonly code: string;
  /** Set when an uploaded file cannot be read until the user chooses an option. */
  readonly ambiguity?: Ambiguity;

  constructor({ code, message, ambiguity }: { code: string; message: string; ambiguity?: Ambiguity }) {
    super(message);
    this.code = code;
    this.ambiguity = ambiguity;
  }
}

/** adkeep often runs on the user's own machine, so requests are sent even when the browser is offline. */
export const queryClient = new QueryClient({
  defaultOptions: {
    queries: { networkMode: 'always', retry: false, gcTime: 0, refetchOnWindowFocus: false },
    mutations: { networkMode: 'always' },
  },
});
// What one token has read must not be shown to the next.
onSessionChange(() => queryClient.clear());

/** Paths are relative, so the console also works under a proxy's prefix. */
async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const { token } = getSession();
  const response = await fetch(`v1/${path}`, { ...init, headers: { authorization: `Bearer ${token}` } }).catch(() => {
    throw new ApiError(UNREACHABLE);
  });
  if (response.ok) return response;
  const error = new ApiError(await response.json().catch(() => UNREACHABLE));
  if (error.code === 'unauthorized' && token === getSession().token)
    forgetSession('Your session has ended. Sign in again.');
  throw error;
}

export async function post<Result>(path: string, body: object = {}): Promise<Result> {
  return (await request(path, { method: 'POST', body: JSON.stringify(body) })).json();
}

/** Saves what a route answers as a file. A plain link would not carry the user's credentials. */
export async function download(path: string, query: Query): Promise<void> {
  const href = URL.createObjectURL(await (await request(withQuery(path, query))).blob());
  Object.assign(document.createElement('a'), { href, download: path }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

type ProgressLine =
  { step: string; share: number } | { code: string; message: string } | { result: unknown } | { file: unknown };

/** Calls a route that answers in JSON Lines. `path` must ask for that with `progress=true`. */
export async function requestWithProgress<Result>(
  path: string,
  init: RequestInit,
  onProgress: Progress,
): Promise<Result> {
  const response = await request(path, init);
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = '';
  for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
    const lines = (unfinished + chunk.value).split('\n');
    unfinished = lines.pop() ?? '';
    for (const line of lines.map((text): ProgressLine => JSON.parse(text))) {
      if ('code' in line) throw new ApiError(line);
      if ('step' in line) onProgress(line.step, line.share);
      else return ('file' in line ? line.file : line.result) as Result;
    }
  }
  throw new ApiError({ code: 'unreachable', message: 'The answer was cut short. It is safe to try again.' });
}

export const startWork = <Result>(path: string, onProgress: Progress, body: object = {}): Promise<Result> =>
  requestWithProgress(`${path}?progress=true`, { method: 'POST', body: JSON.stringify(body) }, onProgress);

export type ApiQuery<Data> = UseQueryResult<Data, ApiError>;

interface ApiQueryOptions<Data> {
  /** How often to read again while the tab is visible. */
  refreshSeconds?: number | ((data: Data | undefined) => number);
  /** With a body, the request is a POST. */
  body?: object;
}

/** When the path or the body changes, the previous data stays until the new data arrives. An empty path reads nothing. */
export function useApiQuery<Data>(
  path: string,
  { refreshSeconds = 0, body }: ApiQueryOptions<Data> = {},
): ApiQuery<Data> {
  return useQuery<Data, ApiError>({
    queryKey: [path, body],
    enabled: path !== '',
    async queryFn({ signal }) {
      const response = await request(path, { signal, ...(body && { method: 'POST', body: JSON.stringify(body) }) });
      return response.json();
    },
    placeholderData: keepPreviousData,
    refetchInterval({ state }) {
      const seconds = typeof refreshSeconds === 'function' ? refreshSeconds(state.data) : refreshSeconds;
      return seconds > 0 && 1000 * seconds;
    },
  });
}

/** Runs something that the user asked for. It is pending until every query has been read again, so no old figure outlasts it. */
export function useApiMutation<Result, Input = void>(
  mutationFn: (input: Input) => Promise<Result>,
): UseMutationResult<Result, ApiError, Input> {
  return useMutation({ mutationFn, onSuccess: () => queryClient.invalidateQueries() });
}
