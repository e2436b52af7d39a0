/** The routes that upload a file, list the imports and undo one. */
import { createWriteStream } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join, sep } from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { toCamelCaseKeys } from 'es-toolkit';
import * as z from 'zod';
import { UserError } from '../../base/errors.ts';
import type { Progress } from '../../base/progress.ts';
import { pageQuery, toPage } from '../../platform/http/pagination.ts';
import { sendProgress } from '../../platform/http/progress.ts';
import { describeRoute, optionalText, type Routes, repeatedText } from '../../platform/http/routes.ts';
import type { ServiceContext } from '../../platform/process/service.ts';
import { type ImportedFile, type ImportOptions, importFiles } from './jobs.ts';
import { undoImport } from './publish-jobs.ts';
import type { Import } from './record.ts';
import { type ImportKind, listImports } from './store.ts';

const MAX_UPLOAD_BYTES = 2 ** 30;
const MAX_NAME_LENGTH = 60;

const flag = z.stringbool().optional();
const commaList = z.string().transform((text) =>
  text
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean),
);
const querystring = z.object({
  name: z.string().min(1).default('upload'),
  dry_run: flag,
  progress: flag.describe('Answer in JSON Lines: {step, share} as it goes, then {file} or {code, message}.'),
  map: repeatedText.optional(),
  translate: repeatedText.optional(),
  divide: repeatedText.optional(),
  signals: commaList.optional(),
  save_mapping: optionalText,
  mapping: optionalText,
  overlap: z.enum(['keep', 'replace']).optional(),
  version_column: optionalText,
  row_key: commaList.optional(),
  source: optionalText,
  date_order: z.enum(['dmy', 'mdy', 'ymd']).optional(),
  decimal: z.enum(['point', 'comma']).optional(),
  currency: optionalText,
  date: z.iso.date().optional(),
  daily: flag,
  sheet: optionalText,
  encoding: optionalText,
});

export type ListedFile = Pick<Import, 'id' | 'at' | 'kind' | 'rows'> & { name: string };

export const toListedFile = ({ id, at, kind, rows, path }: Import): ListedFile => ({
  id,
  at,
  kind,
  rows,
  name: basename(path),
});

/** Replaces what could lead out of the folder. A long name keeps its end, which has the extension. */
const toSafeFileName = (name: string): string =>
  [...name.replace(/^\.+$|[/\\\p{Cc}]/gu, '_')].slice(-MAX_NAME_LENGTH).join('');

/** The readers go over a file more than once, so the body is kept on disk for as long as the import takes. */
async function importUpload(
  context: ServiceContext,
  { body, name }: { body: Readable; name: string },
  options: ImportOptions,
  kinds: ImportKind[],
): Promise<ImportedFile> {
  const folder = await mkdtemp(join(tmpdir(), 'adkeep-upload-'));
  const fileName = toSafeFileName(name);
  const path = join(folder, fileName);
  try {
    await pipeline(body, createWriteStream(path));
    const [file] = (await importFiles(context, [path], { ...options, listedAs: fileName }, kinds)).files;
    context.wake('score-days');
    const replaced = file.replaced?.map(({ path, rows }) => ({ path: path && basename(path), rows }));
    return { ...file, path: fileName, replaced };
  } catch (error) {
    if (error instanceof UserError) error.message = error.message.replaceAll(folder + sep, '');
    throw error;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** A refusal may name imported files, and where those lie on the server is not the caller's business. */
async function undoByRoute(context: ServiceContext, id: number, kinds: ImportKind[]): Promise<Import> {
  try {
    return await undoImport(context, id, kinds);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    for (const { path } of await listImports(context.store))
      error.message = error.message.replaceAll(path, () => basename(path));
    throw error;
  }
}

export function fileRoutes(kinds: ImportKind[]): Routes {
  return async (api, { context }) => {
    // A body here is a file, which is read as a stream. Fastify keeps this change within the plugin.
    api.removeAllContentTypeParsers();
    api.addContentTypeParser('*', (_request, _body, done) => done(null));

    api.post(
      '/v1/files',
      describeRoute('Import the file that is the body, and say what was understood', { querystring }, 'send'),
      async ({ raw, headers, query: { name, progress, ...query } }, reply) => {
        if (!(Number(headers['content-length']) <= MAX_UPLOAD_BYTES)) {
          const message = 'An upload must state its length, of up to 1 GB. `adkeep import` takes any size.';
          throw new UserError('too-large', message);
        }
        const options = toCamelCaseKeys(query);
        const run = (onProgress?: Progress): Promise<ImportedFile> =>
          importUpload(context, { body: raw, name }, { ...options, progress: onProgress }, kinds);
        return progress
          ? (sendProgress(context, reply, async (onProgress) => ({ file: await run(onProgress) })) as never)
          : run();
      },
    );

    api.get(
      '/v1/files',
      describeRoute('Imported files, newest first', { querystring: pageQuery.extend({ search: optionalText }) }),
      async ({ query: { limit, cursor, search = '' } }) => {
        const files = (await listImports(context.store))
          .map(toListedFile)
          .filter(({ id }) => !cursor || id < Number(cursor[0]))
          .filter(({ name }) => name.toLowerCase().includes(search.trim().toLowerCase()));
        return toPage(files, limit, ({ id }) => [String(id)]);
      },
    );

    api.post(
      '/v1/files/:id/undo',
      describeRoute('Take an import back', { params: z.object({ id: z.coerce.number().int() }) }),
      ({ params }) => undoByRoute(context, params.id, kinds),
    );
  };
}
