/** Times a learned auction in process, and through `adkeep serve` beside the same mechanism in Python. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import avro, { type Schema } from 'avsc';
import { appendAuctionLogs } from '../lib/auction/logs/store.ts';
import { runAuction } from '../lib/auction/mechanism/mechanism.ts';
import { createMechanism } from '../lib/auction/mechanism/spec.ts';
import { setShare } from '../lib/auction/rollout/jobs.ts';
import { trainAuction } from '../lib/auction/training/jobs.ts';
import { parseWeights } from '../lib/auction/training/settings.ts';
import { loadChampionMechanism } from '../lib/auction/training/store.ts';
import { indices } from '../lib/base/numbers.ts';
import { packageFile } from '../lib/base/package.ts';
import { seededRandom } from '../lib/base/random.ts';
import { quantiles } from '../lib/base/statistics/quantiles.ts';
import { openContext } from '../lib/platform/process/context.ts';
import { createBiasedMarket } from '../lib/simulator/auctions/biased-market.ts';
import { simulateAuctionLogs } from '../lib/simulator/auctions/market.ts';
import { type AuctionRequest, type AuctionResult, auctionRequestSchema } from '../schemas/generated.ts';
import { assertSame, compare, measureInterleaved, measureRate, median, type Row } from './harness.ts';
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
const CONNECTIONS = 8;
const ROUND_MS = 2000;
const PAPER_MS = 5;

type Goals = Record<'rate' | 'p99', number | null>;
const BEST_FORMAT_GOALS: Goals = { rate: 2, p99: 1 };
const JSON_GOALS: Goals = { rate: 1, p99: null };

function simulateRequests(candidates: number): AuctionRequest[] {
  const market = createBiasedMarket(1, { candidates });
  const random = seededRandom(1);
  return indices(100).map((at) => market.request(`r${at}`, random));
}

/** Leaves a store whose champion weighs all five metrics, and has all of the traffic. */
async function prepareStore(data: string) {
  const context = await openContext({ data, env: {} });
  await appendAuctionLogs(context.store, [...simulateAuctionLogs(createBiasedMarket(1), 20_000)]);
  await trainAuction(context, { weights: parseWeights('rpm=6,ctr=1,acr=1,cvr=1,gpm=1'), tolerance: 1, steps: 500 });
  await setShare(context, { share: 1 });
  const champion = await loadChampionMechanism(context.store);
  await context.store.close();
  if (!champion) throw new Error('The mechanism did not pass the gate');
  return champion.model;
}

/** The requests for one server, in one format. */
interface Load {
  url: string;
  contentType: string;
  bodies: Buffer<ArrayBuffer>[];
}

const encodeJson = (url: string, requests: AuctionRequest[]): Load => ({
  url,
  contentType: 'application/json',
  bodies: requests.map((request) => Buffer.from(JSON.stringify(request))),
});

function encodeAvro(url: string, requests: AuctionRequest[]): Load {
  const type = avro.Type.forSchema(auctionRequestSchema as Schema);
  const bodies = requests.map((request) => Buffer.from(type.toBuffer(request)));
  return { url, contentType: 'application/avro', bodies };
}

async function encodeMessagePack(url: string, requests: AuctionRequest[]): Promise<Load> {
  const bodies: Load['bodies'] = [];
  for (const request of requests) {
    const response = await fetch(`${url}/pack`, { method: 'POST', body: JSON.stringify(request) });
    bodies.push(Buffer.from(await response.arrayBuffer()));
  }
  return { url, contentType: 'application/msgpack', bodies };
}

/** Returns each request's latency in milliseconds. It writes to raw sockets, so that the client uses little CPU. */
async function measureLatencies({ url, contentType, bodies }: Load): Promise<number[]> {
  const head = `POST /v1/auctions HTTP/1.1\r\nhost: bench\r\nauthorization: Bearer ${TOKEN}\r\ncontent-type: ${contentType}`;
  const messages = bodies.map((body) =>
    Buffer.concat([Buffer.from(`${head}\r\ncontent-length: ${body.length}\r\n\r\n`), body]),
  );
  const end = performance.now() + ROUND_MS;
  const latencies: number[] = [];
  async function sendOnOneConnection(): Promise<void> {
    const socket = connect({ host: '127.0.0.1', port: Number(new URL(url).port), noDelay: true }).setEncoding('latin1');
    for (let start = performance.now(); start < end; start = performance.now()) {
      socket.write(messages[latencies.length % messages.length]);
      let answer = '';
      while (!answer.endsWith('}')) answer += (await once(socket, 'data'))[0];
      if (!answer.startsWith('HTTP/1.1 200')) throw new Error(answer);
      latencies.push(performance.now() - start);
    }
    socket.end();
  }
  await Promise.all(indices(CONNECTIONS).map(sendOnOneConnection));
  return latencies;
}

async function fetchPrices({ url, contentType, bodies }: Load): Promise<number[]> {
  const headers = { authorization: `Bearer ${TOKEN}`, 'content-type': contentType };
  const prices: number[] = [];
  for (const body of bodies) {
    const response = await fetch(`${url}/v1/auctions`, { method: 'POST', headers, body });
    const { winners }: AuctionResult = await response.json();
    prices.push(...winners.flatMap(({ unit_id, cpc }) => [Number(unit_id.slice(1)), cpc]));
  }
  return prices;
}

async function compareLoads(name: string, ours: Load, peer: Load, goals: Goals): Promise<Row[]> {
  const p99Rounds = { ours: [] as number[], [PEER]: [] as number[] };
  const rate = (load: Load, p99s: number[]) => async () => {
    const latencies = await measureLatencies(load);
    p99s.push(...quantiles(latencies, [0.99]));
    return (1000 * latencies.length) / ROUND_MS;
  };
  const rates = await measureInterleaved({ ours: rate(ours, p99Rounds.ours), [PEER]: rate(peer, p99Rounds[PEER]) });
  assertSame('winners and prices', await fetchPrices(ours), await fetchPrices(peer));
  const p99 = { ours: median(p99Rounds.ours.slice(1)), [PEER]: median(p99Rounds[PEER].slice(1)) };
  return [
    ...compare({ name, unit: 'requests/s', goal: goals.rate }, rates),
    ...compare({ name: `${name}, p99`, unit: 'ms', better: 'lower', goal: goals.p99 }, p99),
  ];
}

async function compareOverHttp(candidates: number, ourUrl: string, peerUrl: string): Promise<Row[]> {
  const requests = simulateRequests(candidates);
  const name = `Auctions over HTTP, ${candidates} candidates`;
  const packed = await encodeMessagePack(peerUrl, requests);
  return [
    ...(await compareLoads(`${name}, Avro and MessagePack`, encodeAvro(ourUrl, requests), packed, BEST_FORMAT_GOALS)),
    ...(await compareLoads(`${name}, JSON`, encodeJson(ourUrl, requests), encodeJson(peerUrl, requests), JSON_GOALS)),
  ];
}

export default async function (folder: string): Promise<Row[]> {
  const data = join(folder, 'data');
  const modelFile = join(folder, 'model.json');
  const model = await prepareStore(data);
  writeFileSync(modelFile, JSON.stringify(model));

  const mechanism = createMechanism({ model });
  const large = simulateRequests(400);
  const { ours } = await measureInterleaved({
    ours: () => 1000 / large.length / measureRate(() => large.map((request) => runAuction(mechanism, request))),
  });
  const name = 'An auction of 400 candidates, in process';
  const rows = compare({ name, unit: 'ms', better: 'lower', goal: null }, { ours, "the paper's figure": PAPER_MS });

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
    const firstLines = await Promise.all(servers.map(({ stdout }) => once(createInterface(stdout), 'line')));
    const [ourUrl, peerUrl] = firstLines.map(([line]) => JSON.parse(line).url);
    for (const candidates of [20, 400]) rows.push(...(await compareOverHttp(candidates, ourUrl, peerUrl)));
    return rows;
  } finally {
    for (const server of servers) server.kill();
    await ended;
  }
}
