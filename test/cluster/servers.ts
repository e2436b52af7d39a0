import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, vi } from 'vitest';
import { installServers, kafkaPython, startKafka } from '../../infra/servers/index.ts';
import { startRegistry } from './registry.ts';

/** Waits for an expectation to hold, however loaded the machine is. */
export const eventually = (check) => vi.waitFor(check, { timeout: 120_000, interval: 100 });

/** A broker and a registry for one file's tests. */
export function useKafka() {
  const servers = {
    folder: mkdtempSync(join(tmpdir(), 'adkeep-cluster-')),
    kafka: undefined,
    registry: undefined,
    /** Runs a job of client.py. */
    async python(job) {
      const running = promisify(execFile)(kafkaPython, [join(import.meta.dirname, 'client.py')], { maxBuffer: 1e8 });
      running.child.stdin.end(
        JSON.stringify({ brokers: servers.kafka.address, registry: servers.registry.url, ...job }),
      );
      return JSON.parse((await running).stdout || 'null');
    },
  };
  beforeAll(async () => {
    await installServers();
    servers.registry = await startRegistry();
    servers.kafka = await startKafka(servers.folder);
  }, 600_000);
  afterAll(async () => {
    await Promise.all([servers.kafka?.kill(), servers.registry?.close()]);
    rmSync(servers.folder, { recursive: true });
  });
  return servers;
}
