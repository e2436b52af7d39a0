/** Finishes an import whose process was killed while the services went on running. */
import { putState, readState } from '../../platform/clickhouse/key-value.ts';
import type { RecurringJob } from '../../platform/queue/job.ts';
import { finishInterruptedImports } from './publish-jobs.ts';
import { type ImportKind, listImports } from './store.ts';

const STATE_KEY = 'unfinished-imports';

/** An import that has moved on since the last run is left to its own process. Helping a slow one only costs time. */
export const createImportRecoveryJob = (kinds: ImportKind[]): RecurringJob => ({
  name: 'finish-imports',
  service: 'scorer',
  everySeconds: 30,
  async run(context) {
    const { store } = context;
    const unfinished = (await listImports(store)).filter(({ state }) => state !== 'done');
    if (unfinished.length === 0) return;
    const progress = unfinished.map(({ id, state }) => `${id} ${state}`).join();
    if ((await readState(store, STATE_KEY)) !== progress) return putState(store, STATE_KEY, progress);
    await finishInterruptedImports(context, kinds);
    context.log.info({ imports: unfinished.map(({ id }) => id) }, 'finished interrupted imports');
  },
});
