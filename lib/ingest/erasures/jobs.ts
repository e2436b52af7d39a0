/** Refuses the streamed reports and actions of erased advertisers. */
import type { Action, Report } from '../../../schemas/generated.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { DEFAULT_SOURCE } from '../deliveries.ts';
import { loadErasureScreen } from './store.ts';

/** Returns a reason for each record to refuse. The reason is stored, so it must not name the advertiser. */
export async function validateNotErased(store: Store, records: (Report | Action)[]): Promise<(string | undefined)[]> {
  const screen = await loadErasureScreen(store);
  if (!screen) return [];
  return records.map((record) =>
    screen.isErased(record, DEFAULT_SOURCE) ? 'its advertiser has been erased' : undefined,
  );
}
