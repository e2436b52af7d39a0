/** Starts Kafka, Redis and our own services on loopback, for the cluster tests and the benchmarks. */
import { execFile, execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { packageFile } from '../../lib/base/package.ts';

const run = promisify(execFile);
/** The developer's own settings are left out, so that a test can never reach their servers. */
const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('ADKEEP_')));
export const cache = process.env.ADKEEP_CACHE ?? packageFile('.cache');

/** A Python that has confluent-kafka and fastavro. */
export const kafkaPython = join(cache, 'kafka-python/bin/python');

/** The programs of a Python that has schemathesis, a generator of OpenAPI clients and the Standard Webhooks library. */
export const apiPythonBin = join(cache, 'api-python/bin');

export const installServers = (): Promise<unknown> => run(packageFile('infra/servers/install.sh'), { maxBuffer: 1e8 });

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** A process that can be killed, and started again on the same port and data. */
export interface Server {
  start(): Promise<void>;
  /** Resolves with the exit status, which is null after SIGKILL. */
  kill(signal?: NodeJS.Signals): Promise<number | null>;
  pid(): number | undefined;
  /** Its resident memory. */
  megabytes(): number;
  output(): string;
}

/** What a server prints when it is ready, or a probe for one that prints nothing. */
type Readiness = RegExp | (() => Promise<boolean>);

async function waitForProbe(probe: () => Promise<boolean>, child: ReturnType<typeof spawn>): Promise<boolean> {
  while (!(await probe())) {
    if (child.exitCode !== null || child.signalCode !== null) return false;
    await sleep(100);
  }
  return true;
}

/** Starts a command, and waits until it is ready. */
export async function startServer([command, ...args]: string[], ready: Readiness, env = {}): Promise<Server> {
  let child: ReturnType<typeof spawn>;
  let exited: Promise<number | null>;
  let output = '';
  const server: Server = {
    start: () =>
      new Promise((resolve, reject) => {
        output = '';
        child = spawn(command, args, { env: { ...inherited, ...env } }).on('error', reject);
        exited = new Promise((settle) => child.on('close', settle));
        exited.then(() => reject(new Error(`${command} ended before it was ready:\n${output}`)));
        if (!(ready instanceof RegExp)) waitForProbe(ready, child).then((isUp) => isUp && resolve());
        for (const stream of [child.stdout, child.stderr]) {
          stream?.on('data', (text) => {
            output = (output + text).slice(-100_000);
            if (ready instanceof RegExp && ready.test(output)) resolve();
          });
        }
      }),
    kill(signal = 'SIGKILL') {
      child.kill(signal);
      return exited;
    },
    pid: () => child.pid,
    megabytes: () => Number(execFileSync('ps', ['-o', 'rss=', '-p', `${child.pid}`])) / 1024,
    output: () => output,
  };
  await server.start();
  return server;
}

/** It keeps nothing on disk, so a restart is the worst case: every queue and schedule is gone. */
export async function startRedis(...options: string[]): Promise<Server & { url: string }> {
  const port = await freePort();
  const command = ['redis-server', '--bind', '127.0.0.1', '--port', `${port}`, '--save', '', ...options];
  return { ...(await startServer(command, /Ready to accept/)), url: `redis://127.0.0.1:${port}` };
}

/** Starts a sentinel that watches the primary under `name`, and fails it over after a second of silence. */
export async function startSentinel(folder: string, name: string, primaryUrl: string, password: string) {
  const port = await freePort();
  const file = join(folder, `sentinel-${port}.conf`);
  await writeFile(
    file,
    `bind 127.0.0.1
    port ${port}
    requirepass ${password}
    sentinel monitor ${name} 127.0.0.1 ${new URL(primaryUrl).port} 1
    sentinel down-after-milliseconds ${name} 1000
    sentinel failover-timeout ${name} 5000`,
  );
  return { ...(await startServer(['redis-server', file, '--sentinel'], /\+slave/)), address: `127.0.0.1:${port}` };
}

export const runCommand = (args: string[], env: object): Promise<unknown> =>
  run(process.execPath, [packageFile('dist/adkeep.js'), ...args], { env: { ...inherited, ...env } });

/** Starts one replica of a service of the built product. */
export async function startService(name: string, env: Record<string, string>): Promise<Server & { url: string }> {
  const port = await freePort();
  const command = [process.execPath, packageFile('dist/adkeep.js'), 'cluster', 'start', name, '--port', `${port}`];
  return { ...(await startServer(command, /"listening"/, env)), url: `http://127.0.0.1:${port}` };
}

export interface Broker extends Server {
  address: string;
  /** A second listener, which asks for TLS and SASL (plain, scram-sha-512, or oauthbearer with the scope "kafka"). */
  secure: { address: string; caFile: string; username: string; password: string };
}

export const startKafka = async (folder: string): Promise<Broker> => (await startBrokers(folder, 1))[0];

/** Starts nodes that are both broker and controller, with their data in `folder`. Their ids count from 1. */
export async function startBrokers(folder: string, count: number): Promise<Broker[]> {
  const ports = await Promise.all(Array.from({ length: 3 * count }, freePort));
  const addresses = ports.map((port) => `127.0.0.1:${port}`);
  const nodes = Array.from({ length: count }, (_, index) => addresses.slice(3 * index, 3 * index + 3));
  const voters = nodes.map(([, , controller], index) => `${index + 1}@${controller}`);
  return Promise.all(nodes.map((node, index) => startBroker(join(folder, `broker-${index}`), index + 1, node, voters)));
}

async function startBroker(folder: string, id: number, addresses: string[], voters: string[]): Promise<Broker> {
  const [address, secure, controller] = addresses;
  await mkdir(folder, { recursive: true });
  const username = 'adkeep';
  const password = randomBytes(12).toString('hex');
  const caFile = join(folder, 'certificate.pem');
  const selfSigned = 'req -x509 -newkey rsa:2048 -nodes -keyout - -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
  const { stdout: keyAndCertificate } = await run('openssl', selfSigned.split(' '));
  await writeFile(caFile, keyAndCertificate);

  const properties = join(folder, 'kafka.properties');
  const login = 'org.apache.kafka.common.security';
  await writeFile(
    properties,
    `node.id=${id}
    process.roles=broker,controller
    log.dirs=${join(folder, 'kafka')}
    listeners=PLAINTEXT://${address},SASL_SSL://${secure},CONTROLLER://${controller}
    listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
    controller.listener.names=CONTROLLER
    controller.quorum.voters=${voters}
    ssl.keystore.type=PEM
    ssl.keystore.location=${caFile}
    sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512,OAUTHBEARER
    listener.name.sasl_ssl.plain.sasl.jaas.config=${login}.plain.PlainLoginModule required user_${username}="${password}";
    listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=${login}.scram.ScramLoginModule required;
    listener.name.sasl_ssl.oauthbearer.sasl.jaas.config=${login}.oauthbearer.OAuthBearerLoginModule required \
      unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";
    listener.name.sasl_ssl.oauthbearer.connections.max.reauth.ms=3600000
    auto.create.topics.enable=false
    offsets.topic.replication.factor=${voters.length}
    offsets.topic.num.partitions=1
    transaction.state.log.replication.factor=1
    transaction.state.log.min.isr=1
    transaction.state.log.num.partitions=1
    group.initial.rebalance.delay.ms=0
    group.min.session.timeout.ms=1000
    broker.session.timeout.ms=4000
    broker.heartbeat.interval.ms=500
    log.cleaner.dedupe.buffer.size=4000000`,
  );

  // These flags keep the JVM small and quick to start.
  const jvm = '-Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData'.split(' ');
  const java = [...jvm, '-cp', join(cache, 'kafka/*')];
  const format = ['format', '-c', properties, '-t', 'adkeepTestCluster00000'];
  const scramUser = ['--add-scram', `SCRAM-SHA-512=[name=${username},password=${password}]`];
  await run('java', [...java, 'kafka.tools.StorageTool', ...format, ...scramUser]);
  const server = await startServer(['java', ...java, 'kafka.Kafka', properties], /Kafka Server started/);
  return { ...server, address, secure: { address: secure, caFile, username, password } };
}
