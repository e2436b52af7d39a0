import { Argument, type Command } from 'commander';
import { UserError } from '../../lib/base/errors.ts';
import { count, plural } from '../../lib/base/format.ts';
import { paragraphs, table } from '../../lib/base/text-table.ts';
import { action, type Invocation, integerOption } from '../../lib/platform/cli/command.ts';
import type { Ports } from '../../lib/platform/process/context.ts';

const SERVICES = {
  ingest: () => import('../ingest/main.ts'),
  scorer: () => import('../scorer/main.ts'),
  trainer: () => import('../trainer/main.ts'),
  api: () => import('../api/main.ts'),
  auction: () => import('../auction/main.ts'),
  'auction-log': () => import('../auction-log/main.ts'),
};

const jobs = () => import('../../lib/platform/kafka/admin.ts');

/** Without this check, the work would go to an embedded store that no service reads. */
function clusterPorts({ ports }: Invocation<unknown>): Promise<Ports> {
  if (!process.env.ADKEEP_CLICKHOUSE_URL) throw new UserError('usage', 'ADKEEP_CLICKHOUSE_URL: is not set');
  return ports();
}

function addDeadLetters(program: Command): void {
  const letters = program.command('dead-letters').description('Kafka messages that could not be read');
  letters
    .command('list', { isDefault: true })
    .description('show those that are waiting, oldest first')
    .option('--limit <n>', 'how many to show', integerOption(1), 50)
    .action(
      action(
        async ({ options }: Invocation<{ limit: number }>) => (await jobs()).listDeadLetters(options.limit),
        ({ waiting, items }) =>
          paragraphs(
            table(
              items.map((it) => ({ Topic: it.topic, Partition: it.partition, Offset: it.offset, Reason: it.reason })),
            ),
            `${plural(waiting, 'dead letter')} waiting.`,
          ),
      ),
    );
  letters
    .command('replay')
    .description("read them again under today's settings, and store those that now pass")
    .action(
      action(
        async (invocation) => {
          const result = await (await jobs()).replayDeadLetters(await clusterPorts(invocation));
          if (result.rejected > 0) process.exitCode = 1;
          return result;
        },
        ({ stored, rejected }) => `${count(stored)} stored, ${count(rejected)} rejected again.`,
      ),
    );
  letters
    .command('dismiss')
    .description('stop counting them as waiting; their bytes stay in the topic')
    .action(
      action(
        async () => (await jobs()).dismissDeadLetters(),
        ({ dismissed }) => `${plural(dismissed, 'dead letter')} dismissed.`,
      ),
    );
}

export function addCluster(program: Command): void {
  const cluster = program.command('cluster').description('run on Kafka, ClickHouse and Redis');
  cluster
    .command('setup')
    .description('create the tables and the topics that are missing')
    .option('--partitions <n>', 'for each new topic; the most replicas that can share it', integerOption(1, 10_000), 12)
    .action(
      action(
        async (invocation: Invocation<{ partitions: number }>) =>
          (await jobs()).setUp(await clusterPorts(invocation), invocation.options.partitions),
        ({ topics }) =>
          paragraphs(
            table(topics.map(({ topic, created }) => ({ Topic: topic, State: created ? 'created' : 'was there' }))),
            'The tables are up to date.',
          ),
      ),
    );
  cluster
    .command('start')
    .description('run one replica of a service')
    .addArgument(new Argument('<service>').choices(Object.keys(SERVICES)))
    .option('--port <n>', 'for its health checks, metrics and routes', integerOption(0, 65_535))
    .action(async (name: keyof typeof SERVICES, { port }: { port?: number }) => {
      const [{ runReplica }, { default: start }] = await Promise.all([import('../replica.ts'), SERVICES[name]()]);
      await runReplica(name, port, start);
      // Work that the shutdown left behind, such as training, must not keep the process alive.
      process.exit();
    });
  addDeadLetters(cluster);
}
