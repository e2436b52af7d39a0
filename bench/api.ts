/** Serves a store's routes in this process, with no recurring job beside them, and times requests to them. */
import { addApi } from '../lib/platform/http/api.ts';
import type { Context } from '../lib/platform/process/context.ts';
import { createHttp } from '../lib/platform/process/lifecycle.ts';
import { createLog } from '../lib/platform/process/log.ts';
import { createMetrics } from '../lib/platform/process/metrics.ts';
import { routes } from '../services/routes.ts';

const TOKEN = 'the-token-of-this-benchmark';

/** `request` is a method and a path under /v1, such as "GET calls?all". The result is the route's answer, as text. */
type TimeRequest = (request: string, payload?: object) => Promise<string>;

/** Prints a line for each request. A GET is sent twice, because some routes keep what the first has found. */
export async function timeRequests(context: Context, send: (time: TimeRequest) => Promise<void>): Promise<void> {
  const metrics = createMetrics();
  const settings = { ...context.settings, token: TOKEN };
  const http = createHttp(settings, metrics);
  const headers = { authorization: `Bearer ${TOKEN}` };
  await addApi(http, { ...context, settings, log: createLog('bench', 'error'), metrics, wake() {} }, routes);

  async function time(request: string, payload?: object): Promise<string> {
    const [method, ...path] = request.split(' ');
    const figures: string[] = [];
    let answer = '';
    while (figures.length < (method === 'GET' ? 2 : 1)) {
      const start = performance.now();
      const cpuAtStart = process.cpuUsage();
      const url = `/v1/${path.join(' ')}`;
      const { statusCode, body } = await http.inject({ method: method as 'GET', url, headers, payload });
      if (statusCode !== 200) throw new Error(`${request}: ${body}`);
      const { user, system } = process.cpuUsage(cpuAtStart);
      figures.push([performance.now() - start, (user + system) / 1000].map(Math.round).join('\t'));
      answer = body;
    }
    console.log([figures[0], figures[1] ?? '\t', request, Array.isArray(payload) ? payload.length : ''].join('\t'));
    return answer;
  }

  console.log('ms\tCPU ms\tagain\tCPU ms\trequest');
  await send(time);
  await http.close();
}
