/** Starts a real `adkeep serve`, and a webhook receiver for what it sends. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { afterAll, vi } from 'vitest';
import { commandLine } from './adkeep.ts';

export const TOKEN = 'the-main-token-of-the-tests';

const cleanUps = [];
afterAll(() => Promise.all(cleanUps.map((cleanUp) => cleanUp())));

/** Waits, however slow the machine, until `check` stops throwing. */
export const eventually = (check) => vi.waitFor(check, { timeout: 90_000, interval: 100 });

export async function startServer(data?: string, settings = {}, command = ['serve']) {
  const adkeep = commandLine(data, { ADKEEP_TOKEN: TOKEN, ...settings });
  const child = adkeep.start(...command, '--port', '0', '--json');
  const logs = text(child.stderr);
  const ended = once(child, 'close');
  async function stop(signal = 'SIGTERM') {
    child.kill(signal);
    return { status: (await ended)[0], logs: await logs };
  }
  cleanUps.push(() => stop('SIGKILL'));
  const failed = ended.then(async () => Promise.reject(new Error(`It ended before it listened:\n${await logs}`)));
  const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), failed]);
  const { url, link } = JSON.parse(line);

  /** A body that is text is sent as it is. */
  async function call(method: string, path: string, body?: unknown, token = TOKEN) {
    const response = await fetch(url + path, {
      method,
      headers: { authorization: `Bearer ${token}` },
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });
    const isJson = response.headers.get('content-type')?.includes('application/json');
    return { status: response.status, body: await (isJson ? response.json() : response.text()) };
  }
  async function succeed(method: string, path: string, body?: unknown) {
    const answer = await call(method, path, body);
    if (answer.status !== 200) throw new Error(`${method} ${path}: ${JSON.stringify(answer)}`);
    return answer.body;
  }
  const get = (path: string) => succeed('GET', path);
  const post = (path: string, body?: unknown) => succeed('POST', path, body);

  /** Returns the items of every page of a list. */
  async function all(path: string) {
    const items = [];
    for (let cursor = ''; ; ) {
      const page = await get(`${path}${path.includes('?') ? '&' : '?'}${cursor}`);
      items.push(...page.items);
      if (page.next === null) return items;
      cursor = `cursor=${page.next}`;
    }
  }
  return { adkeep, url, link, call, get, post, all, stop };
}

/** `answer` gives the status for each request. Those answered with 200 are `taken`. */
export async function startReceiver(answer = (_request) => 200, headers = {}) {
  const seen = [];
  const taken = [];
  const server = createServer(async (incoming, response) => {
    const raw = await text(incoming);
    const request = { headers: incoming.headers, raw, body: JSON.parse(raw) };
    seen.push(request);
    const status = await answer(request);
    if (status === 200) taken.push(request);
    response.writeHead(status, { location: '/elsewhere', ...headers }).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cleanUps.push(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/hook`, seen, taken };
}
