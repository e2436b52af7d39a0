/** Starts Kafka, Redis and our own services on loopback, for the cluster tests and the benchmarks. */
import { execFile, execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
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

export async function installServers(): Promise<void> {
  await run(packageFile('infra/servers/install.sh'), { maxBuffer: 1e8 });
}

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
  cpuSeconds(): number;
  /** Its resident memory. */
  megabytes(): number;
  output(): string;
}

const TICKS_PER_SECOND = 100;

/** The processor time that a process has used. It needs Linux. */
export function readCpuSeconds(pid?: number): number {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11);
  return (Number(user) + Number(system)) / TICKS_PER_SECOND;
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
        child.on('exit', (status, signal) => {
          output += `\nIt ended with ${signal ?? `status ${status}`}.`;
        });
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
    cpuSeconds: () => readCpuSeconds(child.pid),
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
  secure?: { address: string; caFile: string; username: string; password: string };
}

/** These keep a JVM small and quick to start. */
export const JVM_FLAGS = [
  '-XX:+UseSerialGC',
  '-XX:TieredStopAtLevel=1',
  '-XX:-UsePerfData',
  '-Xverify:none',
  '-Xmn64m',
];

const KAFKA_JAVA = [...JVM_FLAGS, '-Xmx512m', '-cp', join(cache, 'kafka/*')];
const CLUSTER_ID = 'adkeepTestCluster00000';

/** Logins make a broker take twice as long to start, so only the tests of them ask for it. */
export async function startKafka(folder: string, { withLogins = false } = {}): Promise<Broker> {
  return (await startBrokers(folder, 1, withLogins))[0];
}

/** Starts nodes that are both broker and controller, with their data in `folder`. Their ids count from 1. */
export async function startBrokers(folder: string, count: number, withLogins = false): Promise<Broker[]> {
  const freeAddresses = () => Promise.all(Array.from({ length: count }, freeAddress));
  const [addresses, controllers] = await Promise.all([freeAddresses(), freeAddresses()]);
  const voters = controllers.map((controller, index) => `${index + 1}@${controller}`);

  async function startBroker(address: string, index: number): Promise<Broker> {
    const data = join(folder, `broker-${index}`);
    await mkdir(data, { recursive: true });
    const file = `${data}.properties`;
    const secure = withLogins ? await createLogin(`${data}.pem`) : undefined;
    await writeFile(
      file,
      `node.id=${index + 1}
      process.roles=broker,controller
      log.dirs=${data}
      listeners=PLAINTEXT://${address},CONTROLLER://${controllers[index]}${secure ? `,SASL_SSL://${secure.address}` : ''}
      listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
      controller.listener.names=CONTROLLER
      controller.quorum.voters=${voters}
      auto.create.topics.enable=false
      offsets.topic.replication.factor=${count}
      offsets.topic.num.partitions=1
      transaction.state.log.replication.factor=1
      transaction.state.log.min.isr=1
      transaction.state.log.num.partitions=1
      group.initial.rebalance.delay.ms=0
      group.min.session.timeout.ms=1000
      broker.session.timeout.ms=3000
      broker.heartbeat.interval.ms=500
      log.cleaner.enable=false
      ${secure ? describeLogins(secure) : ''}`,
    );
    if (secure) {
      const scramUser = ['--add-scram', `SCRAM-SHA-512=[name=${secure.username},password=${secure.password}]`];
      await run('java', [
        ...KAFKA_JAVA,
        'kafka.tools.StorageTool',
        'format',
        '-c',
        file,
        '-t',
        CLUSTER_ID,
        ...scramUser,
      ]);
    } else {
      // Without users, this file is all that a broker needs of the format tool, which is a JVM of its own.
      await writeFile(join(data, 'meta.properties'), `version=1\ncluster.id=${CLUSTER_ID}\nnode.id=${index + 1}`);
    }
    const server = await startServer(['java', ...KAFKA_JAVA, 'kafka.Kafka', file], /Kafka Server started/);
    return { ...server, address, secure };
  }
  return Promise.all(addresses.map(startBroker));
}

const freeAddress = async (): Promise<string> => `127.0.0.1:${await freePort()}`;

async function createLogin(caFile: string): Promise<Required<Broker>['secure']> {
  const selfSigned = 'req -x509 -newkey rsa:2048 -nodes -keyout - -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
  const { stdout: keyAndCertificate } = await run('openssl', selfSigned.split(' '));
  await writeFile(caFile, keyAndCertificate);
  return { address: await freeAddress(), caFile, username: 'adkeep', password: randomBytes(12).toString('hex') };
}

function describeLogins({ caFile, username, password }: Required<Broker>['secure']): string {
  const login = 'org.apache.kafka.common.security';
  return `ssl.keystore.type=PEM
    ssl.keystore.location=${caFile}
    sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512,OAUTHBEARER
    listener.name.sasl_ssl.plain.sasl.jaas.config=${login}.plain.PlainLoginModule required user_${username}="${password}";
    listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=${login}.scram.ScramLoginModule required;
    listener.name.sasl_ssl.oauthbearer.sasl.jaas.config=${login}.oauthbearer.OAuthBearerLoginModule required \
      unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";
    listener.name.sasl_ssl.oauthbearer.connections.max.reauth.ms=3600000`;
}
