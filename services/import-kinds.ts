/** Every kind of file that can be imported, in the order in which a set of files is imported. */
import { auctionImportKinds } from '../lib/auction/jobs.ts';
import type { ImportKind } from '../lib/ingest/imports/store.ts';
import { ingestImportKinds } from '../lib/ingest/jobs.ts';

export const importKinds: ImportKind[] = [...ingestImportKinds, ...auctionImportKinds];
