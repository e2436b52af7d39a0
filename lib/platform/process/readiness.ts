/** Checks the servers that a service needs, both when asked and on a timer, and reports each change. */
import { withTimeout } from '../../base/retry.ts';
import { putState } from '../clickhouse/key-value.ts';
import { listShardKeys } from '../clickhouse/migrate.ts';
import type { Store } from '../clickhouse/store.ts';
import type { ServiceContext } from './service.ts';

/** A check fails by throwing, or by not answering in time. */
export type Check = () => unknown;

const CHECK_TIMEOUT_MS = 4000;
const CHECK_INTERVAL_MS = 15_000;
/** /readyz needs no token, so an answer is reused for this long, and callers cannot load the servers through it. */
const REUSE_MS = 500;

const [SHARDED_TABLE] = listShardKeys().keys();

/** A store on a full or read-only disk still answers queries, so the check writes. Its read needs every shard. */
export async function checkStore(store: Store): Promise<void> {
  await putState(store, 'readiness-check', null);
  await store.query(`SELECT count() FROM ${SHARDED_TABLE}`);
}

export interface Readiness {
  /** Adds a check, or replaces the one with this label. */
  add(label: string, check: Check): void;
  /** Resolves to the labels of the checks that fail. */
  listFailing(): Promise<string[]>;
}

type Observers = Pick<ServiceContext, 'log' | 'metrics'>;

function watchCheck(label: string, check: Check, { log, metrics }: Observers): () => Promise<boolean> {
  let attempt: Promise<unknown> | undefined;
  let wasReady = true;
  return async () => {
    // An attempt that hangs is waited for again, so that attempts do not pile up on a frozen server.
    attempt ??= Promise.resolve()
      .then(check)
      .finally(() => setTimeout(() => (attempt = undefined), REUSE_MS).unref());
    const reason = await withTimeout(CHECK_TIMEOUT_MS, attempt).then(
      () => undefined,
      (error: Error) => error.message,
    );
    const isReady = reason === undefined;
    if (wasReady && !isReady) log.error({ check: label, reason }, 'not ready');
    if (!wasReady && isReady) log.info({ check: label }, 'ready again');
    wasReady = isReady;
    metrics.ready.set({ check: label }, Number(isReady));
    return isReady;
  };
}

export function createReadiness(observers: Observers, stopping: AbortSignal): Readiness {
  const checks = new Map<string, () => Promise<boolean>>();
  async function listFailing(): Promise<string[]> {
    const failing = await Promise.all([...checks].map(async ([label, isReady]) => ((await isReady()) ? [] : label)));
    return failing.flat();
  }
  const timer = setInterval(listFailing, CHECK_INTERVAL_MS).unref();
  stopping.addEventListener('abort', () => clearInterval(timer));
  return { add: (label, check) => checks.set(label, watchCheck(label, check, observers)), listFailing };
}
