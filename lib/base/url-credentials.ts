import { unescape as percentDecoded } from 'node:querystring';

/** fetch refuses an address with a user and a password in it, so they move to a header. */
export function splitLogin(address: string): { url: URL; login: Record<string, string> } {
  const url = new URL(address);
  const pair = Buffer.from(percentDecoded(`${url.username}:${url.password}`)).toString('base64');
  const login: Record<string, string> = url.username ? { authorization: `Basic ${pair}` } : {};
  return { url: Object.assign(url, { username: '', password: '' }), login };
}
