/** Turns the credentials in a URL into HTTP Basic authentication. */
import { unescape as percentDecode } from 'node:querystring';

/** fetch refuses a URL that holds a user name and a password, so this moves them to an Authorization header. */
export function splitCredentials(address: string): { url: URL; login: Record<string, string> } {
  const url = new URL(address);
  const pair = Buffer.from(percentDecode(`${url.username}:${url.password}`)).toString('base64');
  const login: Record<string, string> = url.username ? { authorization: `Basic ${pair}` } : {};
  return { url: Object.assign(url, { username: '', password: '' }), login };
}
