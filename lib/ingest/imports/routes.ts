/** The routes that upload a file and undo an import. */
import { createWriteStream } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, sep } from 'node:path';
import { PassThrough, type Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { toCamelCaseKeys } from 'es-toolkit';
import * as z from 'zod';
import { UserError } from '../../base/errors.ts';
import type { Progress } from '../../base/progress.ts';
import { describeRoute, optionalText, type Routes, repeatedText } from '../../platform/http/routes.ts';
import type { ServiceContext } from '../../platform/process/service.ts';
import { type Ambiguity, AmbiguityError } from '../files/errors.ts';
import { type ImportedFile, type ImportOptions, importFiles } from './jobs.ts';
import { undoImport } from './publish-jobs.ts';
import type { ImportKind } from './store.ts';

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

/** One line of the answer to an upload that asked for progress. */
export type UploadLine =
  { step: string; share: number } | { file: ImportedFile } | { code: string; message: string; ambiguity?: Ambiguity };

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
    return { ...file, path: fileName };
  } catch (error) {
    if (error instanceof UserError) error.message = error.message.replaceAll(folder + sep, '');
    throw error;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** The status has been sent by the time that the import fails, so a failure is reported as the last line. */
function streamProgress({ log }: ServiceContext, run: (progress: Progress) => Promise<ImportedFile>): Readable {
  const lines = new PassThrough();
  const send = (line: UploadLine): boolean => lines.write(`${JSON.stringify(line)}\n`);
  function sendFailure(error: unknown): void {
    if (error instanceof UserError) {
      const ambiguity = error instanceof AmbiguityError ? error.ambiguity : undefined;
      send({ code: error.code, message: error.message, ambiguity });
    } else {
      log.error({ err: error }, 'upload failed');
      send({ code: 'internal', message: 'The import failed, and the log says why.' });
    }
  }
  run((step, share) => send({ step, share }))
    .then((file) => send({ file }), sendFailure)
    .finally(() => lines.end());
  return lines;
}

export function fileRoutes(kinds: ImportKind[]): Routes {
  return async (api, { context }) => {
    // A body here is a file, which is read as a stream. Fastify keeps this change within the plugin.
    api.removeAllContentTypeParsers();
    api.addContentTypeParser('*', (_request, _body, done) => done(null));

    api.post(
      '/v1/files',
      describeRoute('Import the file that is the body, and say what was understood', { querystring }, 'send'),
      async (request, reply) => {
        const { raw, headers } = request;
        const { name, progress, ...query } = request.query;
        if (!(Number(headers['content-length']) <= MAX_UPLOAD_BYTES)) {
          const message = 'An upload must state its length, of up to 1 GB. `adkeep import` takes any size.';
          throw new UserError('too-large', message);
        }
        const options = toCamelCaseKeys(query);
        const run = (onProgress?: Progress): Promise<ImportedFile> =>
          importUpload(context, { body: raw, name }, { ...options, progress: onProgress }, kinds);
        return progress
          ? reply
              .type('application/x-ndjson')
              .send(streamProgress(context, (onProgress) => (request.pendingWork = run(onProgress))))
          : run();
      },
    );

    api.post(
      '/v1/files/:id/undo',
      describeRoute('Take an import back', { params: z.object({ id: z.coerce.number().int() }) }),
      ({ params }) => undoImport(context, params.id, kinds),
    );
  };
}
