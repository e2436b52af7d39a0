/**
 * Runs a cluster under steady, simulated load: `npx tsx bench/soak.ts [MINUTES]`. It prints memory and lag as it goes, and
 * at the end how the replicas shared the work. It fails if a record is lost or a day is not scored.
 */
import assert from 'node:assert/strict';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setInterval as every, setTimeout as sleep } from 'node:timers/promises';
import kafkajs from 'kafkajs';
import { type Cluster, startCluster } from '../infra/servers/cluster.ts';
import { runCommand } from '../infra/servers/index.ts';
import { countAuctions } from '../lib/auction/logs/store.ts';
import { formatDay } from '../lib/base/day.ts';
import { sum } from '../lib/base/numbers.ts';
import { seededRandom } from '../lib/base/random.ts';
import { formatTable } from '../lib/base/text-table.ts';
import { loadStoreStatus } from '../lib/ingest/status/store.ts';
import { fetchLag, waitUntilCaughtUp } from '../lib/platform/kafka/lag.ts';
import { createPublisher } from '../lib/platform/kafka/publisher.ts';
import { Marketplace } from '../lib/simulator/advertisers/marketplace.ts';
import { createBiasedMarket } from '../lib/simulator/auctions/biased-market.ts';
import { simulateResponses } from '../lib/simulator/auctions/market.ts';
import { actionSchema, reportSchema } from '../schemas/generated.ts';

/** This many advertisers have enough units for several shards. */
const ADVERTISERS = 3000;
/** The model learns from a small market of its own, which keeps the start short. */
const SAMPLE = { advertisers: 100, days: 40 };
const HISTORY_DAYS = 10;
/** Each action rescores its advertiser, which is most of the work, so one in this many is sent. */
const ACTION_SAMPLE_INTERVAL = 8;
/** A simulated day's records go out in bursts, evenly over this time. */
const DAY_MINUTES = 2;
const BURSTS = 15;
const DAYS = Math.ceil(Number(process.argv[2] ?? 30) / DAY_MINUTES);
const AUCTIONS_PER_BURST = 20;
const TOPICS = ['reports', 'actions', 'closes', 'auctions', 'feedback'];
const SERVICES = ['ingest', 'ingest', 'scorer', 'scorer', 'auction', 'auction-log'];

/** These counts are what the store must hold at the end. */
const sent = { reports: 0, actions: 0, auctions: 0 };

/** Sends a simulated market to Kafka. */
function createFeed({ stream }: Cluster, source: string, advertisers: number) {
  const market = new Marketplace({ advertisers, seed: 1 });
  const reports = createPublisher(stream, 'reports', reportSchema);
  const actions = createPublisher(stream, 'actions', actionSchema);
  const keyed = (records: { unit_id: string }[]) =>
    records.map((record) => ({ key: record.unit_id, record: { ...record, source } }));

  /** Sends one day's records, and yields after each burst. */
  async function* day(bursts: number): AsyncGenerator<void> {
    const date = formatDay(market.day);
    const records = market.step();
    records.actions = records.actions
      .filter((_, at) => at % ACTION_SAMPLE_INTERVAL === 0)
      .sort((a, b) => a.time.localeCompare(b.time));
    for (let burst = 0; burst < bursts; burst++) {
      const part = <Item>(all: Item[]): Item[] =>
        all.slice((all.length * burst) / bursts, (all.length * (burst + 1)) / bursts);
      await Promise.all([reports(keyed(part(records.reports))), actions(keyed(part(records.actions)))]);
      yield;
    }
    sent.reports += records.reports.filter((report) => report.date === date).length;
    sent.actions += records.actions.length;
  }
  const close = (ago = 1) =>
    stream.publish('closes', [{ key: source, value: JSON.stringify({ date: formatDay(market.day - ago), source }) }]);

  async function history(days: number): Promise<void> {
    for (let past = 0; past < days; past++) for await (const _ of day(1));
    // Later reports have closed the others.
    for (const ago of [2, 1]) await close(ago);
    await waitUntilCaughtUp(stream, TOPICS);
  }
  return { market, day, close, history };
}

async function soak(cluster: Cluster): Promise<void> {
  const { store, stream, env } = cluster;
  const headers = { authorization: `Bearer ${env.ADKEEP_TOKEN}` };
  const replicas: Awaited<ReturnType<Cluster['start']>>[] = [];
  for (const name of SERVICES) replicas.push(await cluster.start(name));
  const names = SERVICES.map((name, at) => (SERVICES.indexOf(name) < at ? `${name} 2` : name));

  /** Scrapes the metrics, and returns a function that sums each replica's series with a given prefix. */
  async function scrape(): Promise<(series: string) => number[]> {
    const pages = await Promise.all(
      replicas.map(async ({ url }) => (await fetch(`${url}/metrics`, { headers })).text()),
    );
    const values = (page: string, series: string): number[] =>
      page.split('\n').flatMap((line) => (line.startsWith(series) ? Number(line.split(' ').at(-1)) : []));
    return (series) => pages.map((page) => sum(values(page, series)));
  }

  const { market, day, close, history } = createFeed(cluster, 'market', ADVERTISERS);
  const ads = createBiasedMarket(1);
  const random = seededRandom(1);
  async function post(path: string, body: unknown) {
    const { url } = replicas[SERVICES.indexOf('auction')];
    const response = await fetch(url + path, { method: 'POST', headers, body: JSON.stringify(body) });
    assert.equal(response.status, 200, path);
    return response.json();
  }
  async function runAuctions(): Promise<void> {
    const feedback = [];
    for (let left = AUCTIONS_PER_BURST; left > 0; left--) {
      const request = ads.request(`r${sent.auctions++}`, random);
      const shown = simulateResponses(ads, request, (await post('/v1/auctions', request)).winners, random);
      feedback.push(...shown.filter(({ clicked }) => clicked).map((ad) => ({ ...ad, auction_id: request.id })));
    }
    await post('/v1/feedback', feedback);
  }

  await createFeed(cluster, 'sample', SAMPLE.advertisers).history(SAMPLE.days);
  await runCommand(['train'], env);
  await history(HISTORY_DAYS);

  const before = await scrape();
  const clock = every((DAY_MINUTES * 60_000) / BURSTS)[Symbol.asyncIterator]();
  for (let minute = DAY_MINUTES; minute <= DAYS * DAY_MINUTES; minute += DAY_MINUTES) {
    // The lag is read just before each burst, so it shows what the previous burst left unprocessed.
    let lag = 0;
    for await (const _ of day(BURSTS)) {
      await Promise.all([runAuctions(), clock.next()]);
      lag = Math.max(lag, sum(await Promise.all(TOPICS.map((topic) => fetchLag(stream, topic)))));
    }
    await close();
    const now = await scrape();
    const megabytes = (series: string) => now(series).map((bytes) => Math.round(bytes / 2 ** 20));
    const resident = megabytes('process_resident_memory_bytes');
    const heap = megabytes('nodejs_heap_size_used_bytes');
    const memory = names.map((name, at) => `${name} ${resident[at]}/${heap[at]}`);
    const stored = Math.round(cluster.clickhouse.nodes[0].megabytes());
    console.log(`minute ${minute}: most lag ${lag}; MB resident/heap: ${memory.join(', ')}, store ${stored}`);
  }
  await clock.return?.();

  // The auction service sends its logs once a second, and the last day is still to be scored.
  await sleep(20_000);
  const after = await scrape();
  const gained = (series: string) => after(series).map((value, at) => Math.round(value - before(series)[at]));
  const work = {
    reports: gained('adkeep_records_total{kind="reports"'),
    actions: gained('adkeep_records_total{kind="actions"'),
    shards: gained('adkeep_shards_total'),
    'failed jobs': gained('adkeep_job_failures_total'),
    'CPU seconds': gained('process_cpu_seconds_total'),
  };
  const summarizeWork = (at: number) =>
    Object.fromEntries(Object.entries(work).map(([what, each]) => [what, each[at]]));
  console.log(formatTable(names.map((replica, at) => ({ replica, ...summarizeWork(at) }))));
  const { groups } = await (await stream.admin()).describeGroups([stream.groupId('reports')]);
  for (const { memberAssignment } of groups[0].members) {
    console.log(
      'A replica of ingest holds',
      kafkajs.AssignerProtocol.MemberAssignment.decode(memberAssignment)?.assignment,
    );
  }

  const { reports, actions } = await loadStoreStatus(store);
  const auctions = await countAuctions(store);
  assert.deepEqual({ reports: reports.rows, actions: actions.rows, auctions: auctions.rows }, sent);
  const scored = await store.query(
    "SELECT DISTINCT as_of FROM scored_days WHERE source = 'market' AND as_of >= {first:Date}",
    {
      first: formatDay(market.day - DAYS),
    },
  );
  assert.equal(scored.length, DAYS);
  console.log('Stored once each:', sent, `of ${reports.units} units. Days scored: ${scored.length}`);
}

const folder = await mkdtemp(join(tmpdir(), 'adkeep-soak-'));
const cluster = await startCluster(folder);
await soak(cluster).finally(() => cluster.stop().then(() => rm(folder, { recursive: true })));
