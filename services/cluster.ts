/** The cluster deployment: its topics and its services. */

import type { Cluster } from '../lib/platform/cli/cluster-commands.ts';
import { type Replica, runReplica } from '../lib/platform/process/replica.ts';
import { DAY_INPUTS, recovery } from './context.ts';
import { inputs } from './inputs.ts';
import type { ServiceName } from './names.ts';
import { outboxTopics } from './topics.ts';

const SERVICES: Record<ServiceName, () => Promise<{ start(replica: Replica): unknown }>> = {
  ingest: () => import('./ingest/main.ts'),
  scorer: () => import('./scorer/main.ts'),
  trainer: () => import('./trainer/main.ts'),
  api: () => import('./api/main.ts'),
  auction: () => import('./auction/main.ts'),
  'auction-log': () => import('./auction-log/main.ts'),
};

export const cluster: Cluster = {
  inputs,
  outputs: outboxTopics.map(({ name }) => name),
  async start(service: ServiceName, port) {
    const { start } = await SERVICES[service]();
    await runReplica({ service, port, recovery, inputs, waitFor: DAY_INPUTS, start });
  },
};
