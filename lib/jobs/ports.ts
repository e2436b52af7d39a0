import { readSettings, type Settings } from '../settings.ts';
import type { EmbeddedOptions } from '../store/embedded.ts';
import { listImports } from '../store/imports.ts';
import { openStore, type Store } from '../store/store.ts';
import { finishImport } from './publish.ts';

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
}

/** Opens the store, and finishes any import that was killed while being published. Close `ports.store` when done. */
export async function openPorts({ data, env, ...options }: PortsOptions = {}): Promise<Ports> {
  const settings = { ...readSettings(env), ...(data && { data }) };
  const store = await openStore({ ...settings, ...options });
  const ports = { store, settings, caughtUp: async () => {} };
  try {
    for (const record of (await listImports(store)).reverse()) await finishImport(ports, record);
    return ports;
  } catch (error) {
    await store.close();
    throw error;
  }
}
