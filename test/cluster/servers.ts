import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { vi } from 'vitest';
import { kafkaPython } from '../../infra/servers/index.ts';

/** Waits for an expectation to hold, however loaded the machine is. */
export const eventually = (check) => vi.waitFor(check, { timeout: 120_000, interval: 200 });

/** Runs jobs of client.py against these servers. */
export const foreignClient = (servers) => async (job) => {
  const running = promisify(execFile)(kafkaPython, [join(import.meta.dirname, 'client.py')], { maxBuffer: 1e8 });
  running.child.stdin.end(JSON.stringify({ brokers: servers.kafka.address, registry: servers.registry.url, ...job }));
  return JSON.parse((await running).stdout || 'null');
};
