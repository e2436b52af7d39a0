/** Connects to one Redis, or to whichever is the primary of a group that Sentinel watches. */
import { once } from 'node:events';
import { Redis, type RedisOptions } from 'ioredis';
import { UserError } from '../../base/errors.ts';
import type { Settings } from '../process/settings.ts';

export type RedisSettings = Pick<Settings, 'redisSentinels' | 'redisSentinelPassword'> & { redisUrl: string };

/** Without a limit, one frozen sentinel would keep us from asking the others. */
const SENTINEL_TIMEOUT_MS = 3000;

function buildSentinelOptions({ redisUrl, redisSentinels, redisSentinelPassword }: RedisSettings): RedisOptions {
  if (!redisSentinels) return {};
  const { hostname: name, protocol } = new URL(redisUrl);
  const sentinels = redisSentinels.split(/,\s*/).map((address) => {
    const { hostname, port } = new URL(`redis://${address}`);
    return { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port) };
  });
  return {
    name,
    sentinels,
    sentinelPassword: redisSentinelPassword,
    sentinelCommandTimeout: SENTINEL_TIMEOUT_MS,
    // A primary that is frozen or cut off closes no connection, so only the sentinels can say that it was replaced.
    failoverDetector: true,
    ...(protocol === 'rediss:' && { enableTLSForSentinelMode: true, sentinelTLS: {} }),
  };
}

export function connectRedis(settings: RedisSettings): Redis {
  // A failover can leave us connected to what is now a replica. Connecting again finds the new primary.
  const reconnectOnError = (error: Error): boolean => error.message.includes('READONLY');
  return new Redis(settings.redisUrl, {
    maxRetriesPerRequest: null,
    reconnectOnError,
    ...buildSentinelOptions(settings),
  });
}

/** BullMQ's scripts use several keys at once, which a Redis Cluster refuses. */
export async function refuseRedisCluster(connection: Redis): Promise<void> {
  if (!(await connection.info('cluster')).includes('cluster_enabled:1')) return;
  const advice = 'Use one with cluster mode off, and Sentinel if it must fail over.';
  throw new UserError('conflict', `ADKEEP_REDIS_URL is a Redis Cluster, which adkeep does not support. ${advice}`);
}

/** For `cluster setup`, which does not need Redis, and so passes if Redis is not up yet. */
export async function checkRedisIfUp({ redisUrl, ...settings }: Settings): Promise<void> {
  if (!redisUrl) return;
  const connection = connectRedis({ ...settings, redisUrl }).on('error', () => {});
  try {
    const ready = once(connection, 'ready', { signal: AbortSignal.timeout(2 * SENTINEL_TIMEOUT_MS) });
    if (await ready.catch(() => false)) await refuseRedisCluster(connection);
  } finally {
    connection.disconnect();
  }
}
