/** A learned auction's speed: in process, and through `adkeep serve` beside the same mechanism in Python. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { appendAuctionLogs } from '../lib/auction/logs/store.ts';
import { learned } from '../lib/auction/mechanism/deep-gsp.ts';
import { runAuction } from '../lib/auction/mechanism/mechanism.ts';
import { setShare } from '../lib/auction/rollout/jobs.ts';
import { trainAuction } from '../lib/auction/training/jobs.ts';
import { parseWeights } from '../lib/auction/training/settings.ts';
import { championMechanism } from '../lib/auction/training/store.ts';
import { indices, quantiles } from '../lib/base/numbers.ts';
import { packageFile } from '../lib/base/package.ts';
import { seeded } from '../lib/base/random.ts';
import { openPorts } from '../lib/platform/process/context.ts';
import { auctionLogs, biasedMarket } from '../lib/simulator/auctions.ts';
import type { AuctionRequest, AuctionResult } from '../schemas/generated.ts';
import { assertSame, compare, interleaved, median, perSecond, type Row } from './harness.ts';
import { spawnPeer } from './python.ts';

const TOKEN = 'only-for-this-benchmark';
const PEER = 'uvicorn, msgspec, NumPy, ONNX Runtime';
const PACKAGES = [
  'numpy',
  'onnx',
  'onnxruntime',
  'uvicorn==0.58.0',
  'uvloop==0.24.0',
  'httptools==0.9.0',
  'msgspec==0.23.0',
];
const [CONNECTIONS, ROUND_MS, PAPER_MS] = [8, 2000, 5];

function requestsOf(candidates: number): AuctionRequest[] {
  const [market, random] = [biasedMarket(1, { candidates }), seeded(1)];
  return indices(100).map((at) => market.request(`r${at}`, random));
}

/** Leaves a store whose champion weighs all five metrics, and has all of the traffic. */
async function trainedIn(data: string) {
  const ports = await openPorts({ data, env: {} });
  await appendAuctionLogs(ports.store, [...auctionLogs(biasedMarket(1), 20_000)]);
  await trainAuction(ports, { weights: parseWeights('rpm=6,ctr=1,acr=1,cvr=1,gpm=1'), tolerance: 1, steps: 500 });
  await setShare(ports, { share: 1 });
  const champion = await championMechanism(ports.store);
  await ports.store.close();
  if (!champion) throw new Error('The mechanism did not pass the gate');
  return champion.model;
}

/** Each answer's milliseconds. It writes to bare sockets, so that the client takes little of the machine. */
async function hammer(url: string, requests: AuctionRequest[]): Promise<number[]> {
  const messages = requests.map((request) => {
    const body = JSON.stringify(request);
    const head = `POST /v1/auctions HTTP/1.1\r\nhost: bench\r\nauthorization: Bearer ${TOKEN}\r\ncontent-type: application/json`;
    return Buffer.from(`${head}\r\ncontent-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
  });
  const [end, waits] = [performance.now() + ROUND_MS, [] as number[]];
  async function oneConnection(): Promise<void> {
    const socket = connect({ host: '127.0.0.1', port: Number(new URL(url).port), noDelay: true }).setEncoding('latin1');
    for (let start = performance.now(); start < end; start = performance.now()) {
      socket.write(messages[waits.length % messages.length]);
      let answer = '';
      while (!answer.endsWith('}')) answer += (await once(socket, 'data'))[0];
      if (!answer.startsWith('HTTP/1.1 200')) throw new Error(answer);
      waits.push(performance.now() - start);
    }
    socket.end();
  }
  await Promise.all(indices(CONNECTIONS).map(oneConnection));
  return waits;
}

async function pricesAt(url: string, requests: AuctionRequest[]): Promise<number[]> {
  const prices: number[] = [];
  for (const request of requests) {
    const options = { method: 'POST', headers: { authorization: `Bearer ${TOKEN}` }, body: JSON.stringify(request) };
    const { winners }: AuctionResult = await (await fetch(`${url}/v1/auctions`, options)).json();
    prices.push(...winners.flatMap(({ unit_id, cpc }) => [Number(unit_id.slice(1)), cpc]));
  }
  return prices;
}

async function overHttp(candidates: number, ourUrl: string, peerUrl: string): Promise<Row[]> {
  const requests = requestsOf(candidates);
  const tails = { ours: [] as number[], [PEER]: [] as number[] };
  const rate = (url: string, p99s: number[]) => async () => {
    const waits = await hammer(url, requests);
    p99s.push(...quantiles(waits, [0.99]));
    return (1000 * waits.length) / ROUND_MS;
  };
  const rates = await interleaved({ ours: rate(ourUrl, tails.ours), [PEER]: rate(peerUrl, tails[PEER]) });
  assertSame('winners and prices', await pricesAt(ourUrl, requests), await pricesAt(peerUrl, requests));
  const name = `Auctions over HTTP, ${candidates} candidates`;
  const p99 = { ours: median(tails.ours.slice(1)), [PEER]: median(tails[PEER].slice(1)) };
  return [
    ...compare({ name, unit: 'requests/s' }, rates),
    ...compare({ name: `${name}, p99`, unit: 'ms', better: 'lower', goal: null }, p99),
  ];
}

export default async function (folder: string): Promise<Row[]> {
  const [data, modelFile] = [join(folder, 'data'), join(folder, 'model.json')];
  const model = await trainedIn(data);
  writeFileSync(modelFile, JSON.stringify(model));

  const [mechanism, large] = [learned(model), requestsOf(400)];
  const { ours } = await interleaved({
    ours: () => 1000 / large.length / perSecond(() => large.map((request) => runAuction(mechanism, request))),
  });
  const name = 'An auction of 400 candidates, in process';
  const rows = compare({ name, unit: 'ms', better: 'lower', goal: 10 }, { ours, "the paper's figure": PAPER_MS });

  const env = {
    PATH: process.env.PATH,
    ADKEEP_TOKEN: TOKEN,
    ADKEEP_AUCTION_EXPLORATION: '0',
    ADKEEP_LOG_LEVEL: 'warn',
  };
  const command = [packageFile('dist/adkeep.js'), 'serve', '--data', data, '--port', '0', '--json'];
  const peer = spawnPeer('auction_server.py', { packages: PACKAGES, args: [modelFile, join(folder, 'log'), TOKEN] });
  const servers = [spawn(process.execPath, command, { env, stdio: ['ignore', 'pipe', 'inherit'] }), peer];
  const ended = Promise.all(servers.map((server) => once(server, 'close')));
  try {
    const greetings = await Promise.all(servers.map(({ stdout }) => once(createInterface(stdout), 'line')));
    const [ourUrl, peerUrl] = greetings.map(([line]) => JSON.parse(line).url);
    for (const candidates of [20, 400]) rows.push(...(await overHttp(candidates, ourUrl, peerUrl)));
    return rows;
  } finally {
    for (const server of servers) server.kill();
    await ended;
  }
}
