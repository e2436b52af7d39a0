/** What only a real ClickHouse server does, played by a few lines of HTTP that follow its source. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { chunkIds } from '../../../lib/platform/clickhouse/engine.ts';
import { openServer } from '../../../lib/platform/clickhouse/server.ts';
import { openTopology } from '../../../lib/platform/clickhouse/topology.ts';

async function engineOn(answer) {
  const server = createServer({ maxHeaderSize: 2 ** 20 }, (request, response) =>
    text(request).then(() => answer(request, response)),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://me:secret@127.0.0.1:${server.address().port}`;
  const engine = openServer(url);
  onTestFinished(() => engine.close().then(() => void server.close()));
  return { ...engine, url };
}

test('an old server is refused before any statement is run', async () => {
  const { url } = await engineOn((_, response) => response.end(JSON.stringify({ version: '25.3.6.56' })));
  const message = /127\.0\.0\.1:\d+: it is version 25\.3\.6\.56, and adkeep needs 25\.8/;
  await expect(openTopology({ clickhouseUrl: url })).rejects.toThrow(message);
});

test('an error written into a result is thrown with its reason, and never passed on as data', async () => {
  const reason = 'Code: 241. DB::Exception: Memory limit exceeded.';
  const engine = await engineOn(async (_, response) => {
    for (const chunk of ['{"a":1}\n', `\r\n__exception__\r\ntag\r\n${reason}\n49 tag\r\n__exception__\r\n`]) {
      response.write(chunk);
      await sleep(50);
    }
    response.socket.end();
  });
  let data = '';
  async function read() {
    for await (const chunk of engine.stream({ sql: 'SELECT 1' })) data += chunk;
  }
  await expect(read()).rejects.toThrow(reason);
  expect(data).not.toContain('exception');
});

test.each(['u', '春のセール', "'\\", 'a | b/'])(
  'ids like %s are split to fit the limit on an encoded parameter',
  async (stem) => {
    const engine = await engineOn((request, response) =>
      response.end(`${/param_ids=([^&]*)/.exec(request.url)[1].length}`),
    );
    const ids = Array.from({ length: 12_000 }, (_, index) => stem.repeat(3) + index);
    expect(chunkIds(ids).flat()).toEqual(ids);
    for (const chunk of chunkIds(ids)) {
      expect(Number(await engine.send({ sql: 'SELECT {ids:Array(String)}', params: { ids: chunk } }))).toBeLessThan(
        131_072,
      );
    }
  },
);
