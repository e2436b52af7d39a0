import { pino } from 'pino';
import { expect, test } from 'vitest';
import { stageFile } from '../../../lib/ingest/imports/staging-jobs.ts';
import { listImports, saveImport } from '../../../lib/ingest/imports/store.ts';
import { createJobs } from '../../../services/jobs.ts';
import { temporaryContext } from '../../support/context.ts';
import { report } from '../../support/records.ts';

const context = temporaryContext();

test('a running service finishes a killed import, once it has seen it stand still', async () => {
  const { store } = context;
  const file = { kind: 'reports', path: 'reports', batches: [[report(0, 'a', 5)]] };
  // This is what a process leaves behind if it is killed between reading a file and publishing it.
  await saveImport(store, await stageFile(context, file));

  const service = { ...context, log: pino({ level: 'silent' }) };
  const job = createJobs(service).find(({ name }) => name === 'finish-imports');
  for (const state of ['staged', 'done']) {
    await job.run(service);
    expect(await listImports(store)).toMatchObject([{ state }]);
  }
  expect(await store.query('SELECT unit_id FROM reports')).toEqual([{ unit_id: 'a' }]);
});
