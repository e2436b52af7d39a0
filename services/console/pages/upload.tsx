/** The page that imports a file. It is sent twice: first as a dry run, to show what was understood. */
import { type DragEvent, type ReactNode, useState } from 'react';
import { formatMoney } from '../../../lib/base/format.ts';
import { describeAmbiguity, type Fix, type ImportOptionName } from '../../../lib/ingest/files/errors.ts';
import type { ImportedFile } from '../../../lib/ingest/imports/jobs.ts';
import type { UploadLine } from '../../../lib/ingest/imports/routes.ts';
import { ApiError, request, useApiMutation } from '../api.ts';
import { Stat, Stats } from '../components/figures.tsx';
import { Card, Notice, Page } from '../components/layout.tsx';
import { Table } from '../components/table.tsx';
import { capital, count, dateRange, plural } from '../format.ts';
import { type Query, withQuery } from '../route.ts';

/** The form's field for each import option. */
const FIELDS: Record<ImportOptionName, [label: string, choices?: Record<string, string>]> = {
  map: ['Columns'],
  translate: ['Translate values'],
  signals: ['Signals'],
  divide: ['Divide money by'],
  source: ['Source'],
  'date-order': ['Dates', { dmy: 'Day first', mdy: 'Month first', ymd: 'Year first' }],
  decimal: ['Numbers', { point: '1,234.56', comma: '1.234,56' }],
  currency: ['Currency'],
  date: ['Day of the whole file'],
  daily: ['Rows', { true: 'Each is one day' }],
  overlap: ['Lower costs', { keep: 'Keep the stored ones', replace: 'Replace the stored ones' }],
  'version-column': ['Version column'],
  'row-key': ['Row key'],
  sheet: ['Sheet'],
  encoding: ['Encoding'],
  mapping: ['Use the mapping'],
  'save-mapping': ['Save as mapping'],
};

const EXAMPLES: Record<string, string> = {
  map: 'cost=Spend, unit_id=Ad set',
  translate: 'action:Stopped=pause',
  signals: 'open_tickets, balance',
};

/** Splits a list of rules at each comma that a field's name follows. */
const splitRules = (text: string): string[] => text.split(/,\s*(?=\w+[=:])/).filter(Boolean);

/** Words a fix as a field of the form, where the command would name a flag. */
function describeFix({ option, value }: Fix): string {
  const [label, choices] = FIELDS[option];
  const shown = choices ? choices[value ?? 'true'] : value;
  return shown && shown !== 'NAME' ? `“${label}: ${shown}”` : `“${label}”`;
}

function describeError({ ambiguity, message }: ApiError): string {
  return ambiguity ? capital(describeAmbiguity(ambiguity, describeFix, 'Set')) : message;
}

async function uploadFile(file: File, query: Query, onProgress: (share: number) => void): Promise<ImportedFile> {
  const path = withQuery('files', { ...query, name: file.name, progress: true });
  const { body } = await request(path, { method: 'POST', body: file });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = '';
  for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
    const lines = (unfinished + chunk.value).split('\n');
    unfinished = lines.pop() ?? '';
    for (const line of lines.map((text): UploadLine => JSON.parse(text))) {
      if ('file' in line) return line.file;
      if ('code' in line) throw new ApiError(line);
      onProgress(line.share);
    }
  }
  throw new ApiError({ code: 'unreachable', message: 'The upload was cut short. It is safe to try again.' });
}

function OptionsForm({ open, onApply }: { open: boolean; onApply(query: Query): void }): ReactNode {
  return (
    <details open={open}>
      <summary>Read it another way</summary>
      <form
        className="fields"
        onSubmit={(event) => {
          event.preventDefault();
          const { map, translate, divide, ...rest } = Object.fromEntries(new FormData(event.currentTarget)) as Record<
            string,
            string
          >;
          onApply({ ...rest, map: splitRules(map), translate: splitRules(translate), divide: splitRules(divide) });
        }}
      >
        {Object.entries(FIELDS).map(([option, [label, choices]]) => (
          <label key={option} className="field" htmlFor={option}>
            {label}
            {choices ? (
              <select id={option} name={option.replace('-', '_')}>
                {Object.entries({ '': 'Work it out', ...choices }).map(([value, name]) => (
                  <option key={value} value={value}>
                    {name}
                  </option>
                ))}
              </select>
            ) : (
              <input
                id={option}
                name={option.replace('-', '_')}
                type={option === 'date' ? 'date' : 'text'}
                placeholder={EXAMPLES[option]}
              />
            )}
          </label>
        ))}
        <button type="submit">Read again</button>
      </form>
    </details>
  );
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
          {capital(describeAmbiguity(warning, describeFix, 'Set'))}
        </Notice>
      ))}
      {Object.entries(file.left_out).map(([reason, rows]) => (
        <p key={reason} className="muted">
          Left out {plural(rows, 'row')}: {reason}.
        </p>
      ))}
      {file.replaced?.map(({ path, rows }) => (
        <p key={path ?? ''} className="muted">
          Replaced {plural(rows, 'row')} from {path?.split('/').at(-1) ?? 'HTTP or Kafka'}.
        </p>
      ))}
      {file.unread_columns.length > 0 && <p className="muted">Not read: {file.unread_columns.join(', ')}.</p>}
      <div className="halves">
        <Table
          label="columns"
          rows={Object.entries(file.columns)}
          columns={[
            ['Your column', ([, names]) => names.join(' + ') || 'The whole file'],
            ['Read as', ([field]) => capital(field.replaceAll('_', ' '))],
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

export function UploadPage({
  title = 'Upload a file',
  onImported,
}: {
  title?: string;
  onImported?(): void;
}): ReactNode {
  const [share, setShare] = useState(0);
  const upload = useApiMutation(async ({ file, query, dry_run }: { file: File; query: Query; dry_run: boolean }) => {
    setShare(0);
    const imported = await uploadFile(file, { ...query, dry_run }, setShare);
    if (!dry_run && imported.kind === 'reports') onImported?.();
    return imported;
  });
  const { variables: chosen, data: result, isPending, error } = upload;

  function read(file: File | undefined, query: Query, dry_run: boolean): void {
    if (file && !isPending) upload.mutate({ file, query, dry_run });
  }
  function drop(event: DragEvent): void {
    event.preventDefault();
    read(event.dataTransfer.files[0], {}, true);
  }

  return (
    <Page
      title={title}
      description="Give it a daily report, just as your ad platform exported it, and see who is at risk."
    >
      <label className={chosen ? 'drop small' : 'drop'} onDragOver={(event) => event.preventDefault()} onDrop={drop}>
        <strong>Drop an export here, or choose a file</strong>
        <span className="muted">
          CSV or Excel, with a row for each campaign and day. Nothing is stored until you have checked it.
        </span>
        <input type="file" className="unseen" value="" onChange={(event) => read(event.target.files?.[0], {}, true)} />
      </label>
      {chosen && (
        <Card
          key={chosen.file.name}
          title={chosen.file.name}
          description={result?.dry_run && 'This is what was understood.'}
          actions={
            result?.dry_run && (
              <button type="button" className="primary" onClick={() => read(chosen.file, chosen.query, false)}>
                Import {plural(result.stored, 'row')}
              </button>
            )
          }
        >
          {isPending && (
            <label className="field">
              {share < 1 ? 'Reading the file…' : 'Finishing…'}
              <progress value={share > 0 && share < 1 ? share : undefined} />
            </label>
          )}
          {error && <Notice tone="bad">{describeError(error)}</Notice>}
          {result && !result.dry_run && (
            <Notice tone="good">
              <span>
                Stored {plural(result.stored, 'row')}, and {count(result.duplicate)} were there already.
              </span>
              {!onImported && <a href="#/">See who is at risk</a>}
            </Notice>
          )}
          {result && <ImportPreview file={result} />}
          <OptionsForm open={error?.ambiguity !== undefined} onApply={(query) => read(chosen.file, query, true)} />
        </Card>
      )}
    </Page>
  );
}
