/** The page that imports files. Each is sent twice: first as a dry run, to show what was understood. */
import { sortBy, sumBy } from 'es-toolkit';
import type { ReactNode } from 'react';
import { formatMoney } from '../../../lib/base/format.ts';
import type { Progress } from '../../../lib/base/progress.ts';
import type { ImportedFile } from '../../../lib/ingest/imports/jobs.ts';
import { ApiError, requestWithProgress, useApiMutation } from '../api.ts';
import { Stat, Stats } from '../components/figures.tsx';
import { ProgressBar, type Step } from '../components/forms.tsx';
import { Card, Notice, Page } from '../components/layout.tsx';
import { Table } from '../components/table.tsx';
import { capital, count, dateRange, plural } from '../format.ts';
import { useJobState } from '../job-state.ts';
import { type Query, withQuery } from '../route.ts';
import { describeQuestion, extendPicker, nameField, OptionsForm, type Picker } from './upload-options.tsx';

interface Upload {
  id: number;
  file: File;
  /** The options that `result` was read with. */
  query: Query;
  picker: Picker;
  result?: ImportedFile;
  error?: ApiError;
  /** This is set while the file is being sent. */
  step?: Step;
  /** The form has changed since the preview, which therefore no longer shows what the user wants. */
  isStale?: boolean;
}

async function sendFile(file: File, query: Query, onProgress: Progress): Promise<ImportedFile> {
  // A browser refuses to read a file that has changed since it was chosen, and `fetch` would blame the network.
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new ApiError({
        code: 'changed',
        message: 'This file has changed or moved since you chose it. Choose it again.',
      });
    });
  const path = withQuery('files', { ...query, name: file.name, progress: true });
  return requestWithProgress(path, { method: 'POST', body: file }, onProgress);
}

function ImportPreview({ file }: { file: ImportedFile }): ReactNode {
  const { first_day, last_day, errors, skipped } = file;
  const leftOut = [...errors, ...skipped].sort((a, b) => a.line - b.line);
  return (
    <>
      <Stats>
        <Stat label="Rows" value={count(file.read)}>
          {capital(file.kind)}, {count(file.rejected)} rejected
        </Stat>
        {first_day && last_day && (
          <>
            <Stat label="Units" value={file.units === null ? 'Over 200,000' : count(file.units)}>
              {dateRange(first_day, last_day)}
            </Stat>
            {Object.entries(file.costs ?? { [file.currency ?? '']: file.cost }).map(([currency, cost]) => (
              <Stat key={currency} label="Total cost" value={formatMoney(cost)}>
                {currency}
              </Stat>
            ))}
          </>
        )}
        <Stat label="Source" value={file.source}>
          {file.format}
          {file.mapping && `, by the mapping ${file.mapping}`}
        </Stat>
      </Stats>
      {file.warning_details.map((warning) => (
        <Notice key={warning.problem} tone="warn">
          {describeQuestion(warning)}
        </Notice>
      ))}
      {Object.entries(file.left_out).map(([reason, rows]) => (
        <p key={reason} className="muted">
          Left out {plural(rows, 'row')}: {reason}.
        </p>
      ))}
      {file.replaced?.map(({ path, rows }) => (
        <Notice key={path ?? ''} tone={file.dry_run ? 'warn' : 'plain'}>
          {file.dry_run ? 'Importing this will replace' : 'This replaced'} the figures of{' '}
          {plural(rows, 'stored report')} from {path ?? 'HTTP or Kafka'}.
        </Notice>
      ))}
      {file.unread_columns.length > 0 && <p className="muted">Not read: {file.unread_columns.join(', ')}.</p>}
      <div className="halves">
        <Table
          label="columns"
          rows={Object.entries(file.columns)}
          columns={[
            ['Your column', ([, names]) => names.join(' + ') || 'The whole file'],
            ['Read as', ([field]) => nameField(field)],
          ]}
        />
        <Table
          label="lines left out"
          rows={leftOut}
          columns={[
            ['Line', ({ line }) => count(line), 'figure'],
            ['Left out because', ({ reason }) => capital(reason)],
          ]}
        />
      </div>
    </>
  );
}

interface UploadCardProps {
  upload: Upload;
  onEdit(): void;
  onRead(query: Query): void;
  onRemove(): void;
}

function UploadCard({ upload, onEdit, onRead, onRemove }: UploadCardProps): ReactNode {
  const { file, result, error, step, isStale, picker } = upload;
  const isStored = result?.dry_run === false;
  return (
    <Card
      title={file.name}
      description={result?.dry_run && !isStale && 'This is what was understood.'}
      actions={
        !isStored &&
        !step && (
          <button type="button" onClick={onRemove}>
            Leave out <span className="unseen">{file.name}</span>
          </button>
        )
      }
    >
      {step && <ProgressBar {...step} />}
      {error && <Notice tone="bad">{error.ambiguity ? describeQuestion(error.ambiguity) : error.message}</Notice>}
      {isStored && (
        <Notice tone="good">
          Stored {plural(result.stored, 'row')}, and {count(result.duplicate)} were there already.
        </Notice>
      )}
      {result && <ImportPreview file={result} />}
      {isStale && !isStored && (
        <Notice tone="warn">You have changed how it is read. Press “Read again” before you import it.</Notice>
      )}
      {!isStored && <OptionsForm isBusy={Boolean(step)} picker={picker} onChange={onEdit} onApply={onRead} />}
    </Card>
  );
}

/** Reports may need the rates, and actions take their source from the reports. */
const IMPORT_ORDER = ['rates', 'reports'];
const placeInOrder = ({ result }: Upload): number =>
  IMPORT_ORDER.includes(result?.kind ?? '') ? IMPORT_ORDER.indexOf(result?.kind ?? '') : IMPORT_ORDER.length;

const NO_UPLOADS: Upload[] = [];
const isSending = (uploads: Upload[]): boolean => uploads.some(({ step }) => step);

let lastId = 0;

export function UploadPage({
  title = 'Upload a file',
  onImported,
}: {
  title?: string;
  onImported?(): void;
}): ReactNode {
  const [uploads, setUploads] = useJobState('uploads', NO_UPLOADS, isSending);
  const update = (id: number, change: Partial<Upload>): void =>
    setUploads((all) => all.map((upload) => (upload.id === id ? { ...upload, ...change } : upload)));

  /** Resolves to whether the file was accepted. */
  async function send({ id, file, query, picker }: Upload, dry_run: boolean): Promise<boolean> {
    const onProgress: Progress = (step, share) => update(id, { step: { step, share } });
    update(id, { query, result: undefined, error: undefined, isStale: false, step: { step: 'sending', share: 0 } });
    try {
      const result = await sendFile(file, { ...query, dry_run }, onProgress);
      update(id, { result, step: undefined, picker: extendPicker(picker, result) });
      return true;
    } catch (thrown) {
      const error = thrown as ApiError;
      update(id, { error, step: undefined, picker: extendPicker(picker, undefined, error.ambiguity) });
      return false;
    }
  }

  /** A file that is chosen again takes the place of its earlier preview. */
  async function add(files: FileList | null): Promise<void> {
    const added = [...(files ?? [])].map(
      (file): Upload => ({ id: ++lastId, file, query: {}, picker: { columns: [], fields: [], asked: [] } }),
    );
    setUploads((all) => [...all.filter((old) => !added.some(({ file }) => file.name === old.file.name)), ...added]);
    for (const upload of added) await send(upload, true);
  }

  const waiting = uploads.filter(({ result }) => result?.dry_run !== false);
  const isReady = waiting.every(({ result, isStale }) => result && !isStale);
  const { mutate: importAll, isPending } = useApiMutation(async () => {
    for (const upload of sortBy(waiting, [placeInOrder])) if (!(await send(upload, false))) return;
    if (uploads.some(({ result }) => result?.kind === 'reports')) onImported?.();
  });
  const rows = plural(
    sumBy(waiting, ({ result }) => result?.stored ?? 0),
    'row',
  );

  return (
    <Page
      title={title}
      description="Give it a daily report, just as your ad platform exported it, and see who is at risk."
      actions={
        waiting.length > 0 ? (
          <button type="button" className="primary" disabled={!isReady || isPending} onClick={() => importAll()}>
            Import{isReady && ` ${rows}`}
            {waiting.length > 1 && ` from ${waiting.length} files`}
          </button>
        ) : (
          uploads.length > 0 && !onImported && <a href="#/">See who is at risk</a>
        )
      }
    >
      <label
        className={uploads.length > 0 ? 'drop small' : 'drop'}
        onDragOver={(event) => event.preventDefault()}
        onDrop={(event) => {
          event.preventDefault();
          void add(event.dataTransfer.files);
        }}
      >
        <strong>Drop an export here, or choose files</strong>
        <span className="muted">
          CSV or Excel, with a row for each campaign and day. Nothing is stored until you have checked it.
        </span>
        <input type="file" multiple className="unseen" value="" onChange={(event) => add(event.target.files)} />
      </label>
      {uploads.map((upload) => (
        <UploadCard
          key={upload.id}
          upload={upload}
          onEdit={() => update(upload.id, { isStale: true })}
          onRead={(query) => !isPending && send({ ...upload, query }, true)}
          onRemove={() => !isPending && setUploads((all) => all.filter(({ id }) => id !== upload.id))}
        />
      ))}
    </Page>
  );
}
