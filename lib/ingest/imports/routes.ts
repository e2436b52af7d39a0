/** `adkeep import` and `adkeep undo`, over HTTP. */
import { createWriteStream } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, sep } from 'node:path';
import { PassThrough, type Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import * as z from 'zod';
import { UserError } from '../../base/errors.ts';
import { about, type Routes, text, texts } from '../../platform/http/routes.ts';
import type { Service } from '../../platform/process/service.ts';
import { type ImportedFile, type ImportOptions, importFiles } from './jobs.ts';
import { undoImport } from './publish-jobs.ts';

const LARGEST_BYTES = 2 ** 30;

const flag = z.stringbool().optional();
const querystring = z.object({
  name: z.string().min(1).default('upload'),
  dry_run: flag,
  progress: flag.describe('Answer in JSON Lines: {step, share} as it goes, then {file} or {code, message}.'),
  map: texts.optional(),
  source: text,
  date_order: z.enum(['dmy', 'mdy', 'ymd']).optional(),
  decimal: z.enum(['point', 'comma']).optional(),
  currency: text,
  date: z.iso.date().optional(),
  daily: flag,
  sheet: text,
  encoding: text,
});

export type UploadLine = { step: string; share: number } | { file: ImportedFile } | { code: string; message: string };

/** The readers go over a file more than once, so it is kept on disk for as long as the import takes. */
async function importBody(ports: Service, body: Readable, name: string, options: ImportOptions): Promise<ImportedFile> {
  const folder = await mkdtemp(join(tmpdir(), 'adkeep-upload-'));
  const plainName = [...name.replace(/^\.+$|[/\\\p{Cc}]/gu, '_')].slice(-60).join('');
  try {
    await pipeline(body, createWriteStream(join(folder, plainName)));
    const [file] = (await importFiles(ports, [join(folder, plainName)], options)).files;
    ports.wake('score-days');
    return { ...file, path: plainName };
  } catch (error) {
    if (error instanceof UserError) error.message = error.message.replaceAll(folder + sep, '');
    throw error;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export const fileRoutes: Routes = async (api, { ports }) => {
  // Only in this plugin, a body is not JSON.
  api.removeAllContentTypeParsers();
  api.addContentTypeParser('*', (_request, _body, done) => done(null));

  api.post(
    '/v1/files',
    about('Import the file that is the body, and say what was understood', { querystring }, 'send'),
    async ({ raw, headers, query: { name, progress, dry_run, date_order, ...rest } }, reply) => {
      if (!(Number(headers['content-length']) <= LARGEST_BYTES)) {
        throw new UserError(
          'too-large',
          'An upload must state its length, of up to 1 GB. `adkeep import` takes any size.',
        );
      }
      const options = { ...rest, dryRun: dry_run, dateOrder: date_order };
      if (!progress) return importBody(ports, raw, name, options);

      const lines = new PassThrough();
      const say = (line: UploadLine): boolean => lines.write(`${JSON.stringify(line)}\n`);
      importBody(ports, raw, name, { ...options, progress: (step, share) => say({ step, share }) })
        .then(
          (file) => say({ file }),
          (err) => {
            if (err instanceof UserError) return say({ code: err.code, message: err.message });
            ports.log.error({ err }, 'upload failed');
            return say({ code: 'internal', message: 'The import failed, and the log says why.' });
          },
        )
        .finally(() => lines.end());
      return reply.type('application/x-ndjson').send(lines);
    },
  );

  api.post(
    '/v1/files/:id/undo',
    about('Take an import back', { params: z.object({ id: z.coerce.number().int() }) }),
    ({ params }) => undoImport(ports, params.id),
  );
};
