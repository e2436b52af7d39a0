/** Opens the store for a command, for `serve` and for a cluster's replicas. */
import { EventEmitter } from 'node:events';
import { type EmbeddedOptions, hasFileNamedAsTable } from '../clickhouse/embedded.ts';
import { lazyStore, openStore, type Store } from '../clickhouse/store.ts';
import { readSettings, type Settings } from './settings.ts';

/** What a job may use. The embedded and the cluster deployment differ only in what they put here. */
export interface Context {
  store: Store;
  settings: Settings;
  /**
   * Resolves when every record sent so far is stored, which is at once unless Kafka still holds some. By default it
   * waits for the inputs in the job's `waitFor`, or else for reports and actions.
   */
  caughtUp(inputs?: string[]): Promise<void>;
  /** Emits `write` after each write to the store. Only a process that holds and shares an embedded store can know. */
  writes?: EventEmitter;
}

/** Completes work that a killed process left half done. It runs before anything else can read the store. */
export type RecoveryStep = (context: Pick<Context, 'store' | 'settings'>) => Promise<unknown>;

export interface ContextOptions extends EmbeddedOptions {
  /** Overrides ADKEEP_DATA. */
  data?: string;
  env?: NodeJS.ProcessEnv;
  recovery?: RecoveryStep[];
  /** Return while the store is still opening. Its first statement then waits, or throws. */
  early?: boolean;
}

async function openAndRecover(settings: Settings, options: EmbeddedOptions, recovery: RecoveryStep[]): Promise<Store> {
  const store = await openStore({ ...settings, ...options });
  try {
    for (const recover of recovery) await recover({ store, settings });
    return store;
  } catch (error) {
    await store.close();
    throw error;
  }
}

/** Reads the settings, opens the store and runs the recovery steps. The caller closes `context.store`. */
export async function openContext(options: ContextOptions = {}): Promise<Context> {
  const { data, env, early, recovery = [], ...embedded } = options;
  const settings = { ...readSettings(env), ...(data && { data }) };
  const writes = embedded.share && !settings.clickhouseUrl ? new EventEmitter() : undefined;
  const opening = openAndRecover(settings, { ...embedded, onProxiedWrite: () => writes?.emit('write') }, recovery);
  // With such a file the store changes the working directory while it opens, so no other work may go on meanwhile.
  const returnsEarly = early && !hasFileNamedAsTable();
  return { store: returnsEarly ? lazyStore(opening) : await opening, settings, writes, caughtUp: async () => {} };
}
