/** A view's address is in the URL's fragment, so plain links and the back button do all the routing. */
import { useSyncExternalStore } from 'react';

export type Query = Record<string, string | number | boolean | string[] | null | undefined>;

/** Empty values are left out, and a list repeats its name. */
export function withQuery(path: string, query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value || []].flat().map((one) => [name, `${one}`]));
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

export const subjectLink = (level: string, id: string, source: string): string =>
  withQuery(`#/${level}s/${encodeURIComponent(id)}`, { source });

export interface Route {
  page: string;
  id: string;
  query: Record<string, string | undefined>;
  /** The address of this page with these changes to its query. It starts again at a list's first page. */
  linkWith(changes: Query): string;
  /** Goes there, and adds no step to the history. */
  change(changes: Query): void;
}

function subscribe(onChange: () => void): () => void {
  addEventListener('hashchange', onChange);
  return () => removeEventListener('hashchange', onChange);
}

export function useRoute(): Route {
  const [path, search] = useSyncExternalStore(subscribe, () => location.hash || '#/').split('?');
  const [, page = '', encodedId = ''] = path.split('/');
  const query = Object.fromEntries(new URLSearchParams(search));
  const linkWith = (changes: Query): string => withQuery(path, { ...query, cursor: null, ...changes });
  // Unlike decodeURIComponent, this does not throw on a link that was cut short.
  const id = new URLSearchParams(`id=${encodedId}`).get('id') ?? '';
  return { page, id, query, linkWith, change: (changes) => location.replace(linkWith(changes)) };
}
