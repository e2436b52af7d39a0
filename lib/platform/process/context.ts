import { finishInterrupted } from '../../ingest/imports/publish-jobs.ts';
import type { EmbeddedOptions } from '../clickhouse/embedded.ts';
import { openStore, type Store, whenOpen } from '../clickhouse/store.ts';
import { readSettings, type Settings } from './settings.ts';

/** What a job may use. The embedded and the cluster deployment differ only in what they put here. */
export interface Ports {
  store: Store;
  settings: Settings;
  /** Resolves when every record sent up to now is stored. Only a broker can hold some back. */
  caughtUp(): Promise<void>;
}

export interface PortsOptions extends EmbeddedOptions {
  /** Wins over ADKEEP_DATA. */
  data?: string;
  env?: NodeJS.ProcessEnv;
  /** Return while the store is still opening. Its first statement then waits, or throws. */
  early?: boolean;
}

async function openAndRepair(settings: Settings, options: EmbeddedOptions): Promise<Store> {
  const store = await openStore({ ...settings, ...options });
  try {
    await finishInterrupted({ store, settings });
    return store;
  } catch (error) {
    await store.close();
    throw error;
  }
}

/** Opens the store, and finishes any import that was killed while being published. Close `ports.store` when done. */
export async function openPorts({ data, env, early, ...options }: PortsOptions = {}): Promise<Ports> {
  const settings = { ...readSettings(env), ...(data && { data }) };
  const opening = openAndRepair(settings, options);
  return { store: early ? whenOpen(opening) : await opening, settings, caughtUp: async () => {} };
}
