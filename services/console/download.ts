/** Saves what a route answers as a file. A plain link would not carry the user's credentials. */
import { request } from './api.ts';

export async function download(path: string, name: string): Promise<void> {
  const href = URL.createObjectURL(await (await request(path)).blob());
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
