/** The `adkeep cluster` commands: check the servers, set up the topics, start a service, and deal with dead letters. */
import { Argument, type Command } from 'commander';
import { UserError } from '../../base/errors.ts';
import { formatCount, pluralize } from '../../base/format.ts';
import { formatTable, joinParagraphs } from '../../base/text-table.ts';
import type { ServerCheck } from '../clickhouse/check.ts';
import type { Input } from '../inputs/input.ts';
import type { Context } from '../process/context.ts';
import { portOption } from './address.ts';
import { commandAction, type Invocation, integerOption } from './command.ts';

/** What the features contribute to a cluster. */
export interface Cluster {
  inputs: Input[];
  /** The names of the topics that the cluster publishes to. */
  outputs: string[];
  /** Runs one replica of a service until a signal stops it. */
  start(service: string, port?: number): Promise<void>;
}

type ClusterLoader = () => Promise<Cluster>;

const DEFAULT_PARTITIONS = 12;
const MAX_PARTITIONS = 10_000;
const DEFAULT_LISTED_LETTERS = 50;

const loadAdmin = () => import('../kafka/admin.ts');

/** Without this check, the work would go to an embedded store that no service reads. */
function openClusterContext({ context }: Invocation<unknown>): Promise<Context> {
  if (!process.env.ADKEEP_CLICKHOUSE_URL) throw new UserError('usage', 'ADKEEP_CLICKHOUSE_URL: is not set');
  return context();
}

async function checkClickHouse(invocation: Invocation<unknown>): Promise<ServerCheck> {
  const { clickhouseUrl, ...settings } = await invocation.settings();
  if (!clickhouseUrl) throw new UserError('usage', 'ADKEEP_CLICKHOUSE_URL: is not set');
  return (await import('../clickhouse/check.ts')).checkServers({ clickhouseUrl, ...settings });
}

function describeCheck({ version, shards, replicated, passed }: ServerCheck): string {
  const layout = `${pluralize(shards, 'shard')}${replicated ? ', replicated' : ''}`;
  return [`ClickHouse ${version} (${layout}) passed every check:`, ...passed.map((name) => `  ${name}.`)].join('\n');
}

function addCheck(cluster: Command): void {
  cluster
    .command('check')
    .description('prove that ClickHouse gives the guarantees that adkeep relies on')
    .action(commandAction(checkClickHouse, describeCheck));
}

function addSetup(cluster: Command, loadCluster: ClusterLoader): void {
  async function setUp(invocation: Invocation<{ partitions: number }>) {
    await (await import('../queue/redis.ts')).checkRedisIfUp(await invocation.settings());
    // The check creates the tables.
    const clickhouse = await checkClickHouse(invocation);
    const { inputs, outputs } = await loadCluster();
    return { clickhouse, ...(await (await loadAdmin()).setUpTopics(inputs, outputs, invocation.options.partitions)) };
  }
  const help = 'for each new topic; the most replicas that can share it';
  cluster
    .command('setup')
    .description('check ClickHouse, and create the tables and the topics that are missing')
    .option('--partitions <n>', help, integerOption(1, MAX_PARTITIONS), DEFAULT_PARTITIONS)
    .action(
      commandAction(setUp, ({ clickhouse, topics }) => {
        const rows = topics.map(({ topic, created }) => ({ Topic: topic, State: created ? 'created' : 'was there' }));
        return joinParagraphs(describeCheck(clickhouse), formatTable(rows), 'The tables are up to date.');
      }),
    );
}

function addStart(cluster: Command, services: readonly string[], loadCluster: ClusterLoader): void {
  cluster
    .command('start')
    .description('run one replica of a service')
    .addArgument(new Argument('<service>').choices(services))
    .option('--port <n>', 'for its health checks, metrics and routes', portOption)
    .action(async (service: string, { port }: { port?: number }) => {
      await (await loadCluster()).start(service, port);
      // Work that the shutdown abandoned, such as training, must not keep the process alive.
      process.exit();
    });
}

function addDeadLetters(cluster: Command, loadCluster: ClusterLoader): void {
  const list = async ({ options }: Invocation<{ limit: number }>) => (await loadAdmin()).listDeadLetters(options.limit);
  const dismiss = async () => (await loadAdmin()).dismissDeadLetters();
  async function replay(invocation: Invocation<object>) {
    const context = await openClusterContext(invocation);
    const { inputs } = await loadCluster();
    const result = await (await loadAdmin()).replayDeadLetters(context, inputs);
    if (result.rejected > 0) process.exitCode = 1;
    return result;
  }

  const letters = cluster.command('dead-letters').description('Kafka messages that could not be read');
  letters
    .command('list', { isDefault: true })
    .description('show those that are waiting, oldest first')
    .option('--limit <n>', 'how many to show', integerOption(1), DEFAULT_LISTED_LETTERS)
    .action(
      commandAction(list, ({ waiting, items }) => {
        const rows = items.map((item) => ({
          Topic: item.topic,
          Partition: item.partition,
          Offset: item.offset,
          Reason: item.reason,
        }));
        return joinParagraphs(formatTable(rows), `${pluralize(waiting, 'dead letter')} waiting.`);
      }),
    );
  letters
    .command('replay')
    .description("read them again under today's settings, and store those that now pass")
    .action(
      commandAction(
        replay,
        ({ stored, rejected }) => `${formatCount(stored)} stored, ${formatCount(rejected)} rejected again.`,
      ),
    );
  letters
    .command('dismiss')
    .description('stop counting them as waiting; their bytes stay in the topic')
    .action(commandAction(dismiss, ({ dismissed }) => `${pluralize(dismissed, 'dead letter')} dismissed.`));
}

/** The cluster is loaded only when one of these commands runs, so that --help stays fast. */
export function addClusterCommands(program: Command, services: readonly string[], loadCluster: ClusterLoader): void {
  const cluster = program.command('cluster').description('run on Kafka, ClickHouse and Redis');
  addSetup(cluster, loadCluster);
  addCheck(cluster);
  addStart(cluster, services, loadCluster);
  addDeadLetters(cluster, loadCluster);
}
