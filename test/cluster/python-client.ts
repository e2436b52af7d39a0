/** Runs a job of client.py, which produces or consumes with Confluent's Python client. */
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { kafkaPython } from '../../infra/servers/index.ts';

export const foreignClient = (servers) => async (job) => {
  const running = promisify(execFile)(kafkaPython, [join(import.meta.dirname, 'client.py')], { maxBuffer: 1e8 });
  running.child.stdin.end(JSON.stringify({ brokers: servers.kafka.address, registry: servers.registry.url, ...job }));
  return JSON.parse((await running).stdout || 'null');
};
